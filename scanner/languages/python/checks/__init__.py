"""The checks that only Python's libraries call for."""

from scanner.checks import Check
from scanner.languages.python.checks import addresses, serializers, traversal_filters, written_names
from scanner.languages.python.checks.comparisons import timed_comparisons
from scanner.languages.python.checks.containment import weak_containment
from scanner.languages.python.checks.prefixes import partial_prefixes
from scanner.languages.python.checks.redirects import joined_targets, leading_slashes, own_paths, weak_validators
from scanner.languages.python.checks.template_engines import (
    rendered_twice,
    stored_templates,
    unescaped_pages,
    unselected_pages,
)

CHECKS = (
    Check(serializers.claims, serializers.HINTS),
    Check(timed_comparisons, ("hmac.",)),
    Check(weak_containment, ("commonp", "relative_to", "startswith")),
    Check(partial_prefixes, ("startswith(",)),
    Check(traversal_filters.weak_filters, traversal_filters.HINTS),
    Check(written_names.claims, written_names.HINTS),
    Check(traversal_filters.own_member_filters, ("extractall(",)),
    Check(addresses.followed_redirects, ("url", "uri")),
    Check(addresses.unresolved_hosts, ("hostname", "netloc", "url(")),
    Check(
        addresses.partial_hosts, ("hostname", "netloc", "url.", "uri.", "in url", "in uri", "next.", "target.", "_to.")
    ),
    Check(unescaped_pages, ("environment(", "template(", "templatelookup(")),
    Check(unselected_pages, ("select_autoescape(",)),
    Check(stored_templates, ("def get_source",)),
    Check(rendered_twice, (".render(", "render_template_string(")),
    Check(weak_validators, ("netloc",)),
    Check(joined_targets, ("urljoin",)),
    Check(leading_slashes, ('startswith("/")', "startswith('/')")),
    Check(own_paths, ("redirect(", "httpfound(", "permanently(")),
)
