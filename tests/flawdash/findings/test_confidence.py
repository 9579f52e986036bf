import pytest
from msgspec.structs import replace

from flawdash.findings.filters import FindingFilter
from flawdash.findings.queries import new_in_scan
from tests.support.findings import rescan


def doubting(symbol, confidence):
    return lambda finding: replace(finding, confidence=confidence if finding.symbol == symbol else "high")


@pytest.mark.parametrize(
    ("asked", "symbols"),
    [
        ({}, ["find_products"]),
        ({"confidence": "high"}, ["find_products"]),
        ({"confidence": "medium"}, []),
        ({"confidence": "low"}, ["ping"]),
        ({"kind": "lead"}, ["ping"]),
        ({"confidence": "any"}, ["find_products", "ping"]),
    ],
)
def test_a_lead_is_listed_only_when_asked_for(shop, ann, asked, symbols):
    tally = rescan(shop, alter=doubting("ping", "low"))
    for filters in (asked, asked | {"scan": tally.scan_id}):
        assert sorted(finding.symbol for finding in FindingFilter(filters, user=ann).qs) == symbols


def test_a_hidden_finding_is_kept_as_a_lead_and_is_news_once_it_is_likely(shop, ping, query):
    hidden = replace(ping.last_report.reported, confidence="low")
    tally = rescan(shop, findings=(query.last_report.reported,), hidden=(hidden,))
    ping.refresh_from_db()
    assert (tally.total, tally.leads, tally.fixed, tally.vanished) == (1, 1, 0, 0)
    assert (ping.kind, ping.unstable) == ("lead", False)
    (news,) = new_in_scan(rescan(shop, alter=doubting("ping", "medium")).scan)
    assert (news.finding, news.worse) == (ping, "its confidence rose to medium")
