"""Web frameworks for Go."""

from scanner.languages.go.frameworks.grpc import Grpc
from scanner.languages.go.frameworks.routers import Routers

FRAMEWORKS = (Routers(), Grpc())
