"""JAX-RS resources, as Jersey, RESTEasy, Quarkus and Dropwizard serve them."""

import re

from scanner.languages.java.frameworks.controllers import JavaControllers
from scanner.program.routes.registration import HTTP_METHODS


class JaxRs(JavaControllers):
    name = "jax-rs"
    needles = ("@",)
    hint = re.compile(r"@(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|Override)\b")
    route_marks = {method.upper(): (method.upper(),) for method in HTTP_METHODS}
    path_marks = ("Path",)
    unmarked = "body"
