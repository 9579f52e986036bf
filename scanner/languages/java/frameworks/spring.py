"""The annotated controllers of Spring MVC and WebFlux."""

import re

from scanner.languages.java.frameworks.controllers import JavaControllers
from scanner.program.routes.registration import HTTP_METHODS


class Spring(JavaControllers):
    name = "spring"
    needles = ("Mapping", "@Override")
    hint = re.compile(r"@[\w.]*Mapping\b|@Override")
    route_marks = {"RequestMapping": (), **{f"{method.title()}Mapping": (method.upper(),) for method in HTTP_METHODS}}
    path_marks = ("RequestMapping",)
    class_marks = ("Controller", "RestController")
