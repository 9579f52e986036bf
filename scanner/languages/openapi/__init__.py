"""OpenAPI documents, which route the requests of some apps."""
