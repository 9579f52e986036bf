"""Routes and calls in JavaScript, TypeScript, Java, Go and PHP."""

import pytest

from scanner.checks.guards.table import guarded_routes
from scanner.judges.builtin import BuiltinJudge
from scanner.model.ir import UnitId
from scanner.program.symbols import Program
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.loading import load_workspace
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import SourceFile
from tests.support.lowering import lowered

EXPRESS = {
    "app.js": """
        const app = require("express")();
        const { requireUser, catching } = require("./guards");
        app.use("/v1/items", require("./items"));
        app.use("/account", requireUser, require("./account")());
        require("./late")(app);
        app.use((error, req, res, next) => { if (error.status === 401) return res.status(401).end(); });
    """,
    "guards.js": """
        exports.requireUser = (req, res, next) => { if (!req.user) return res.sendStatus(401); next(); };
        exports.catching = (handler) => (req, res, next) => handler(req, res, next).catch(next);
    """,
    "items/index.js": """
        const { requireUser, catching } = require("../guards");
        const items = require("./controller");
        const router = module.exports = require("express").Router();
        router.route("/:id").get(items.show).delete([catching(requireUser)], catching(items.drop));
        require("axios").get("/not/a/route", items.show);
    """,
    "items/controller.js": "const items = {};\nitems.show = (req, res) => {};\nitems.drop = (req, res) => {};\n"
    "module.exports = items;",
    "account.js": """
        const express = require("express");
        module.exports = function () { const own = express.Router(); own.put("/", (req, res) => {}); return own; };
    """,
    "late.js": """
        const { requireUser } = require("./guards");
        module.exports = (app) => {
          app.get("/before", (req, res) => {});
          app.use(requireUser);
          app.get("/after", (req, res) => {});
        };
    """,
}
KOA = {
    "app.ts": """
        import Router from "@koa/router";
        import jwt from "koa-jwt";
        const api = new Router({ prefix: "/api" });
        const notes = new Router();
        notes.get("/:id", async (ctx) => {});
        api.use("/notes", jwt({ secret }), notes.routes());
        api.get("/feed", jwt({ secret, passthrough: true }), async (ctx) => {});
    """
}
FASTIFY = {
    "app.mjs": 'import Fastify from "fastify";\nimport notes from "./notes.mjs";\nconst app = Fastify();\n'
    'app.register(notes, { prefix: "/notes" });\napp.get("/me", { onRequest: [app.authenticate] }, async () => {});',
    "notes.mjs": """
        export default async function (fastify) {
          fastify.addHook("onRequest", fastify.authenticate);
          fastify.route({ method: ["PUT"], url: "/:id", async handler(request, reply) {} });
        }
    """,
}
NEST = {
    "main.ts": 'import { AuthGuard } from "@nestjs/passport";\napp.setGlobalPrefix("api");\n'
    'app.useGlobalGuards(AuthGuard("jwt"));',
    "notes.ts": """
        import { ApiBearerAuth } from "@nestjs/swagger";
        @ApiBearerAuth() @Controller({ path: "notes" })
        export class Notes {
          @Public() @Get() list() {}
          @Delete(":id") @UseGuards(AdminGuard) drop(@Param("id") id: string) {}
        }
    """,
}
NEXT = {
    "src/app/(shop)/api/[id]/route.ts": 'import { withApiAuthRequired } from "@auth0/nextjs-auth0";\n'
    "export async function GET() {}\nfunction drop() {}\nexport const DELETE = withApiAuthRequired(drop);",
    "src/pages/api/index.ts": "export default function handler(req, res) {}",
}
SPRING = {
    "src/shop/web/Orders.java": """
        package shop.web;
        import shop.data.Store;
        @RestController @RequestMapping("/orders")
        class Orders {
          private Store store;
          @GetMapping("/{id}") Order show(@PathVariable String id) { return load(id); }
          @PreAuthorize("hasRole('A')") @RequestMapping(method = RequestMethod.DELETE) void clear() {}
          @GetMapping("/open/list") void list() {}
          Order load(String id) { return store.find(id); }
        }
    """,
    "src/shop/data/Store.java": "package shop.data;\npublic class Store { Order find(String id) { return null; } }",
    "src/shop/Security.java": """
        class Security {
          void rules(HttpSecurity http) {
            http.authorizeHttpRequests(a -> a.requestMatchers("/orders/open/**").permitAll()
              .anyRequest().authenticated());
          }
        }
    """,
}
GO = {
    "main.go": """
        package main
        import ("net/http"; "example.com/shop/api"; "github.com/gin-gonic/gin")
        func main() {
          r := gin.Default()
          orders := &api.Orders{}
          own := r.Group("/orders", api.RequireAuth())
          own.GET("/:id", orders.Show)
          http.HandleFunc("POST /ping", func(w http.ResponseWriter, r *http.Request) {})
        }
    """,
    "api/types.go": "package api\ntype Orders struct { store *Store }\ntype Store struct {}\n"
    "func (s *Store) Find(id string) {}",
    "api/orders.go": """
        package api
        func (o *Orders) Show(c *gin.Context) { o.store.Find(c.Param("id")) }
        func RequireAuth() gin.HandlerFunc {
          return func(c *gin.Context) { if c.GetHeader("Authorization") == "" { c.AbortWithStatus(401); return } }
        }
    """,
}
PHP = {
    "routes/web.php": r"""
        <?php
        use App\Http\Controllers\Orders;
        Route::middleware(['auth'])->prefix('my')->group(function () {
            Route::get('/orders/{id}', [Orders::class, 'show']);
        });
        Route::post('/orders', 'Orders@store')->middleware('can:buy');
        Route::any('/ping', fn () => 1);
    """,
    "app/Http/Controllers/Orders.php": r"""
        <?php
        use App\Data\Store;
        #[Route('/shop')]
        class Orders {
            function __construct(private Store $store) {}
            function show($id) { return $this->store->find($id); }
            #[Route('/new', methods: ['PUT'])]
            function store() {}
        }
    """,
    "app/Data/Store.php": "<?php class Store { function find($id) {} }",
}


def program_of(files):
    return Program([lowered(path, text) for path, text in files.items()], load_rules())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            EXPRESS,
            {
                "GET /v1/items/:id": (),
                "DELETE /v1/items/:id": ("requireUser",),
                "PUT /account/": ("requireUser",),
                "GET /before": (),
                "GET /after": ("requireUser",),
            },
        ),
        (KOA, {"GET /api/notes/:id": ("jwt",), "GET /api/feed": ()}),
        (FASTIFY, {"PUT /notes/:id": ("fastify.authenticate",), "GET /me": ("app.authenticate",)}),
        (NEST, {"GET /api/notes": (), "DELETE /api/notes/:id": ("AuthGuard", "AdminGuard")}),
        (NEXT, {"GET /api/:id": (), "DELETE /api/:id": ("withApiAuthRequired",), "ANY /api": ()}),
        (
            SPRING,
            {
                "GET /orders/{id}": ("authenticated",),
                "DELETE /orders": ("authenticated", "PreAuthorize"),
                "GET /orders/open/list": (),
            },
        ),
        (GO, {"GET /orders/:id": ("api.RequireAuth",), "POST /ping": ()}),
        (PHP, {"GET /my/orders/{id}": ("auth",), "POST /orders": ("can:buy",), "ANY /ping": (), "PUT /shop/new": ()}),
    ],
    ids=["express", "koa", "fastify", "nest", "next", "spring", "go", "php"],
)
def test_routes_have_their_whole_path_and_their_guards(files, expected):
    assert {route.label: route.guards for route in guarded_routes(program_of(files)).routes} == expected


@pytest.mark.parametrize(
    ("files", "caller", "callee"),
    [
        (SPRING, ("src/shop/web/Orders.java", "Orders.show"), ("src/shop/web/Orders.java", "Orders.load")),
        (SPRING, ("src/shop/web/Orders.java", "Orders.load"), ("src/shop/data/Store.java", "Store.find")),
        (GO, ("api/orders.go", "Orders.Show"), ("api/types.go", "Store.Find")),
        (PHP, ("app/Http/Controllers/Orders.php", "Orders.show"), ("app/Data/Store.php", "Store.find")),
    ],
)
def test_calls_are_followed_through_declared_types(files, caller, callee):
    assert program_of(files).callees(UnitId(*caller)) == (callee,)


@pytest.mark.parametrize("module", ["../lib", "../lib/index.js", "@/lib", "~/lib/find", "src/lib/find"])
def test_an_import_is_found_as_node_and_bundlers_find_it(module):
    files = {
        "web/src/api/show.ts": f'import {{ find }} from "{module}";\nexport const show = () => find();',
        "web/src/lib/index.ts": 'export * from "./find";',
        "web/src/lib/find.ts": "export function find() {}",
    }
    assert program_of(files).callees(UnitId("web/src/api/show.ts", "show")) == (("web/src/lib/find.ts", "find"),)


@pytest.mark.parametrize(
    ("files", "label", "callee"),
    [
        (PHP, "GET /my", "find($id) {}"),
    ],
    ids=["php"],
)
def test_a_model_gets_anchors_and_a_header_where_the_built_in_judge_lists_the_files(files, label, callee):
    sources = [SourceFile(path, text.strip().encode()) for path, text in files.items()]
    snapshot, rules = snapshot_of([*sources, SourceFile("a.py", b"x = 1")]), load_rules()
    chunks = load_workspace(snapshot, rules)[0].chunks("graph")
    assert any(label in chunk.preamble and callee in chunk.text for chunk in chunks)
    result = scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(jobs=1))
    assert {skip.path for skip in result.skipped if "not analysed" in skip.reason} == set(files)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (
            "A.java",
            'class A {\n@GetMapping("/a") void show(@RequestParam String id) { load(id); }\n'
            'void load(String key) { db.executeQuery("x" + key); }\n}',
        ),
        (
            "a.go",
            'package a\nimport "net/http"\nfunc show(r *http.Request) { load(r.FormValue("id")) }\n'
            'func load(key string) { db.Query("x" + key) }',
        ),
        ("a.php", '<?php\nfunction show() { load($_GET["id"]); }\nfunction load($key) { mysql_query("x $key"); }'),
    ],
)
def test_the_header_says_where_request_data_goes(path, source):
    workspace, _ = load_workspace(snapshot_of([SourceFile(path, source.encode())]), load_rules())
    headers = "\n".join(chunk.preamble for chunk in workspace.chunks("graph"))
    assert "load can hold data from the" in headers
    assert "into a SQL statement" in headers
