"""A page's form, filled as a browser would send it."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.open_field = [], None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({})
        elif tag in ("select", "textarea"):
            self.open_field = (tag, given.get("name"))
        elif tag == "option" and "selected" in given:
            self._add(self.open_field[1], given["value"])
        elif tag == "input" and given.get("type") in ("checkbox", "radio"):
            if "checked" in given:
                self._add(given.get("name"), given.get("value", "on"))
        elif tag == "input" and given.get("type") != "file":
            self._add(given.get("name"), given.get("value", ""))

    def handle_data(self, data):
        if self.open_field and self.open_field[0] == "textarea":
            self._add(self.open_field[1], data.removeprefix("\n").replace("\n", "\r\n"))

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open_field = None

    def _add(self, name, value):
        if name:
            self.forms[-1].setdefault(name, []).append(value)


def form_on(response, having):
    """The values of the first form that has a field called `having`."""
    parser = _Forms()
    parser.feed(response.text)
    return next(form for form in parser.forms if having in form)
