"""Web frameworks for Python, one a file."""

from scanner.languages.python.frameworks.aiohttp import Aiohttp
from scanner.languages.python.frameworks.django import Django
from scanner.languages.python.frameworks.drf import RestFramework
from scanner.languages.python.frameworks.fastapi import FastApi
from scanner.languages.python.frameworks.flask import Flask
from scanner.languages.python.frameworks.http_server import HttpServer
from scanner.languages.python.frameworks.tornado import Jupyter, Tornado

FRAMEWORKS = (Aiohttp(), Django(), FastApi(), Flask(), HttpServer(), Jupyter(), RestFramework(), Tornado())
