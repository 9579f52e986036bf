"""Web frameworks for JavaScript and TypeScript, one a file."""

from scanner.languages.javascript.frameworks.express import Express
from scanner.languages.javascript.frameworks.fastify import Fastify
from scanner.languages.javascript.frameworks.koa import Koa
from scanner.languages.javascript.frameworks.nest import Nest
from scanner.languages.javascript.frameworks.nextjs import NextJs

FRAMEWORKS = (Express(), Fastify(), Koa(), Nest(), NextJs())
