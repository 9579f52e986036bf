from tests.support.routed import parameters, routes_of, served


def test_django_joins_included_patterns_and_unwraps_views():
    files = {
        "site/urls.py": """
            from django.conf.urls import url
            from django.contrib.auth.decorators import login_required
            from django.urls import include, path, re_path
            from shop import views
            extra = [path("about/", views.about)]
            urlpatterns = [
                path("shop/", include("shop.urls")),
                path("staff/", include([path("stock/", login_required(views.stock))])),
                re_path(r"^old/(\\d+)/$", views.item),
                url(r"^older/$", "shop.views.about"),
            ] + extra
            urlpatterns = [path("v2/", include(urlpatterns))]
        """,
        "shop/urls.py": """
            from django.urls import path
            from . import views
            urlpatterns = [path("<int:number>/", views.item)]
            urlpatterns += [path("basket/", views.Basket.as_view()), path("till/", views.Till.as_view())]
        """,
        "shop/views.py": """
            from django.contrib.auth.decorators import permission_required
            from django.contrib.auth.mixins import LoginRequiredMixin
            from django.utils.decorators import method_decorator
            from django.views import View
            from django.views.decorators.http import require_POST
            def about(request): ...
            def item(request, number): ...
            @require_POST
            def stock(request): ...
            class Listing(View):
                def get(self, request): ...
            class Basket(LoginRequiredMixin, Listing):
                def post(self, request): ...
            @method_decorator(permission_required("shop.sell"), name="dispatch")
            class Till(View):
                def post(self, request): ...
        """,
    }
    assert served(files) == {
        "ANY /about/": ("about",),
        "ANY /older/": ("about",),
        "ANY /old/(\\d+)/": ("item",),
        "ANY /shop/<int:number>/": ("item",),
        "POST /staff/stock/": ("stock", "login_required"),
        "GET /shop/basket/": ("Listing.get", "LoginRequiredMixin"),
        "POST /shop/basket/": ("Basket.post", "LoginRequiredMixin"),
        "POST /shop/till/": ("Till.post", "permission_required"),
        "GET (path unknown)": ("Listing.get",),
    }


def test_djangos_middleware_guards_every_view_that_does_not_opt_out():
    files = {
        "settings.py": """
            MIDDLEWARE = [
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.auth.middleware.LoginRequiredMiddleware",
            ]
        """,
        "urls.py": """
            from django.contrib.auth.decorators import login_not_required
            from django.urls import path
            from django.views.decorators.csrf import csrf_exempt
            def home(request): ...
            @csrf_exempt
            @login_not_required
            def hook(request): ...
            urlpatterns = [path("", home), path("hook", hook)]
        """,
    }
    home, hook = routes_of(files)
    assert (home.guards, home.has("csrf")) == (("LoginRequiredMiddleware",), True)
    assert (hook.guards, hook.has("csrf")) == ((), False)


def test_rest_framework_takes_the_nearest_permission_classes():
    files = {
        "settings.py": """
            REST_FRAMEWORK = {"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
        """,
        "urls.py": """
            from django.urls import path
            from rest_framework import routers, viewsets
            from rest_framework.decorators import action, api_view, permission_classes
            from rest_framework.permissions import AllowAny, IsAdminUser, IsAuthenticatedOrReadOnly
            class Books(viewsets.ViewSet):
                permission_classes = [IsAuthenticatedOrReadOnly]
                def list(self, request): ...
                def destroy(self, request, pk): ...
                @action(detail=True, methods=["post"], permission_classes=[IsAdminUser])
                def withdraw(self, request, pk): ...
            @api_view(["POST"])
            def lend(request): ...
            @api_view()
            @permission_classes([AllowAny])
            def hours(request): ...
            router = routers.DefaultRouter()
            router.register("books", Books)
            urlpatterns = [path("lend", lend), path("hours", hours), *router.urls]
        """,
    }
    assert served(files) == {
        "GET /books/": ("Books.list",),
        "DELETE /books/<pk>/": ("Books.destroy", "IsAuthenticatedOrReadOnly"),
        "POST /books/<pk>/withdraw/": ("Books.withdraw", "IsAdminUser"),
        "POST /lend": ("lend", "IsAuthenticated"),
        "GET /hours": ("hours",),
    }


def test_flask_mounts_blueprints_views_and_resources():
    files = {
        "app.py": """
            from flask import Flask
            from flask_restx import Api, Resource
            import pages
            def create_app():
                app = Flask(__name__)
                app.register_blueprint(pages.own)
                app.register_blueprint(pages.moved, url_prefix="/elsewhere")
                app.add_url_rule("/feed", view_func=pages.Feed.as_view("feed"))
                return app
            api = Api(prefix="/api")
            shelf = api.namespace("shelf")
            @shelf.route("/<int:number>")
            class Shelf(Resource):
                def put(self, number): ...
        """,
        "pages.py": """
            from flask import Blueprint
            from flask.views import MethodView
            from flask_login import login_required
            own = Blueprint("own", __name__, url_prefix="/own")
            moved = Blueprint("moved", __name__, url_prefix="/moved")
            @own.route("/a", methods=["GET", "POST"])
            @login_required
            def guarded(): ...
            @login_required
            @moved.get("/b")
            def guarded_too_late(): ...
            class Feed(MethodView):
                decorators = [login_required]
                def get(self): ...
        """,
    }
    assert served(files) == {
        "GET|POST /own/a": ("guarded", "login_required"),
        "GET /elsewhere/b": ("guarded_too_late",),
        "GET /feed": ("Feed.get", "login_required"),
        "PUT /api/shelf/<int:number>": ("Shelf.put",),
    }


def test_fastapi_gathers_dependencies_from_routers_classes_and_parameters():
    files = {
        "main.py": """
            from fastapi import APIRouter, Depends, FastAPI
            from fastapi.security import HTTPBearer
            strict, lenient = HTTPBearer(), HTTPBearer(auto_error=False)
            def database(): ...
            def caller(credentials=Depends(strict)): ...
            class PrivateRouter(APIRouter):
                def __init__(self, **options):
                    super().__init__(dependencies=[Depends(caller)], **options)
            app, plain = FastAPI(), APIRouter()
            private = PrivateRouter(prefix="/private")
            app.include_router(private, prefix="/v1")
            @private.get("/a")
            def by_router(): ...
            @plain.get("/b")
            def optional(db=Depends(database), token=Depends(lenient)): ...
            class Controller:
                who = Depends(caller)
                @plain.get("/c")
                def by_class(self): ...
        """
    }
    assert served(files) == {
        "GET /v1/private/a": ("by_router", "caller"),
        "GET /b": ("optional",),
        "GET /c": ("Controller.by_class", "caller"),
    }


def test_parameters_are_told_apart_by_what_the_framework_puts_in_them():
    files = {
        "main.py": """
            import enum
            from typing import Annotated, Optional
            from fastapi import Depends, FastAPI, Query, Request, Response
            app = FastAPI()
            class Order(str, enum.Enum):
                up = "up"
            @app.get("/{number}")
            def find(
                number: int, text: Optional[str], page: Annotated[int | None, Query()], order: Order, raw: Request,
                reply: Response, db=Depends(connect), me=Depends(current_user),
            ): ...
        """,
        "site.py": """
            from flask import Flask
            app = Flask(__name__)
            @app.route("/<int:number>/<path:rest>")
            def show(number, rest, page=1): ...
        """,
    }
    assert parameters(files) == {
        "find": {
            "number": "typed",
            "text": "data",
            "page": "typed",
            "order": "typed",
            "raw": "request",
            "me": "identity",
        },
        "show": {"number": "typed", "rest": "data"},
    }


def test_aiohttp_tornado_and_the_standard_server():
    files = {
        "a.py": """
            from aiohttp import web
            async def one(request): ...
            class Two(web.View):
                async def delete(self): ...
            app = web.Application()
            app.router.add_route("POST", "/one", one)
            app.add_routes([web.view("/two", Two)])
        """,
        "t.py": """
            import tornado.web
            class Base(tornado.web.RequestHandler):
                def prepare(self):
                    if not self.current_user:
                        raise tornado.web.HTTPError(403)
            class Page(Base):
                def get(self, number, name): ...
            app = tornado.web.Application([(r"/page/(\\d+)/(.*)", Page)])
        """,
        "h.py": """
            from http.server import BaseHTTPRequestHandler
            class Handler(BaseHTTPRequestHandler):
                def do_PUT(self): ...
        """,
    }
    assert served(files) == {
        "POST /one": ("one",),
        "DELETE /two": ("Two.delete",),
        "GET /page/(\\d+)/(.*)": ("Page.get", "Base.prepare"),
        "PUT /*": ("Handler.do_PUT",),
    }
    assert parameters(files)["Page.get"] == {"number": "typed", "name": "data"}


def test_an_openapi_file_routes_to_the_functions_that_it_names():
    files = {
        "spec/api.yaml": """
            openapi: 3.0.1
            security: [{bearer: []}]
            paths:
              /pets/{name}:
                get:
                  operationId: views.pets.show
                  security: []
                delete:
                  operationId: views.pets.remove
        """,
        "views/pets.py": """
            def show(name): ...
            def remove(name): ...
        """,
    }
    assert served(files) == {"GET /pets/{name}": ("show",), "DELETE /pets/{name}": ("remove", "bearer")}
    assert parameters(files)["show"] == {"name": "data"}
