"""Defences whose own code shows that they can be got round, whoever calls them."""

from scanner.checks import Check
from scanner.languages.javascript.defences import addresses, folders, hosts, quoting

DEFENCE_CHECKS = (
    Check(addresses.claims, addresses.HINTS),
    Check(addresses.redirect_claims, ("fetch(", "axios", "got(", "got.", "ky.", "superagent")),
    Check(folders.claims, folders.HINTS),
    Check(hosts.claims, hosts.HINTS),
    Check(hosts.path_claims, ("pathname",)),
    Check(hosts.scheme_claims, ("^http", "^(http", 'with("http', "with('http")),
    Check(hosts.slash_claims, ("startswith(",)),
    Check(quoting.claims, quoting.HINTS),
)
