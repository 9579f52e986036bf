"""Server templates, and components that hold one."""

from scanner.program.language import Language


class Templates(Language):
    name = "template"
    extensions = (
        "html htm xhtml jinja jinja2 j2 djhtml tpl twig njk nunjucks swig ejs hbs handlebars mustache pug jade "
        "ftl ftlh tmpl gohtml gotmpl vue svelte mako zpt"
    )
    analysed = True
    rules = "python"  # whose frameworks name what a template is given
    script_language = "javascript"

    def claims(self, path: str, data: bytes) -> bool:
        """PyTorch's weights and makefiles share these endings."""
        return path.endswith((".pt", ".cpt", ".mak")) and data[:200].lstrip().startswith(b"<")
