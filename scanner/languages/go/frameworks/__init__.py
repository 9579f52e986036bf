"""Web frameworks for Go, one a file."""

from scanner.languages.go.frameworks.net_http import GoHttp

FRAMEWORKS = (GoHttp(),)
