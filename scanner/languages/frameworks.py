"""One framework is one file here, and one line below."""

from scanner.languages.go.frameworks.net_http import GoHttp
from scanner.languages.java.frameworks.spring import Spring
from scanner.languages.javascript.frameworks.express import Express
from scanner.languages.javascript.frameworks.fastify import Fastify
from scanner.languages.javascript.frameworks.koa import Koa
from scanner.languages.javascript.frameworks.nest import Nest
from scanner.languages.javascript.frameworks.nextjs import NextJs
from scanner.languages.php.frameworks.laravel import Laravel
from scanner.languages.python.frameworks.aiohttp import Aiohttp
from scanner.languages.python.frameworks.django import Django
from scanner.languages.python.frameworks.drf import RestFramework
from scanner.languages.python.frameworks.fastapi import FastApi
from scanner.languages.python.frameworks.flask import Flask
from scanner.languages.python.frameworks.http_server import HttpServer
from scanner.languages.python.frameworks.openapi import OpenApi
from scanner.languages.python.frameworks.tornado import Tornado
from scanner.program.routes.framework import Framework

_ALL: tuple[Framework, ...] = (
    Aiohttp(),
    Django(),
    Express(),
    FastApi(),
    Fastify(),
    Flask(),
    GoHttp(),
    HttpServer(),
    Koa(),
    Laravel(),
    Nest(),
    NextJs(),
    OpenApi(),
    RestFramework(),
    Spring(),
    Tornado(),
)
FRAMEWORKS = {framework.name: framework for framework in _ALL}
