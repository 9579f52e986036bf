from flawdash.judges.models import JudgeProfile
from flawdash.scans.models import Scan
from flawdash.scans.services import start_scan
from tests.support.accounts import PASSWORD, make_user
from tests.support.archives import zip_of
from tests.support.browser import assert_accessible, log_in, read_the_finding
from tests.support.corpora import make_corpus
from tests.support.jobs import run_jobs
from tests.support.judge_server import JudgeServer, Reply, always
from tests.support.sample_code import shop


def test_from_an_upload_to_its_findings_on_a_phone(live_server, browse):
    user = make_user("admin")
    page = browse(live_server.url, width=390, scheme="dark")
    log_in(page, user.username, PASSWORD)
    page.goto(f"{live_server.url}/corpora/add/")
    page.get_by_label("Name").fill("shop")
    page.get_by_label("Archive").set_input_files(
        {"name": "shop.zip", "mimeType": "application/zip", "buffer": zip_of(shop()).read()}
    )
    page.get_by_role("button", name="Add corpus").click()
    page.get_by_text("No worker is running").wait_for()
    run_jobs()
    page.locator("#chart-latency [data-drawn]").wait_for()
    assert page.get_by_role("link", name="SQL injection").count() == 2
    scan = Scan.objects.get()
    for path in (scan.get_absolute_url(), f"/scans/{scan.pk}/verdicts/", scan.corpus.get_absolute_url(), "/status/"):
        page.goto(live_server.url + path)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_the_end_of_a_run_reloads_its_page_once_however_slow_the_page_is(live_server, browse):
    scan = start_scan(make_corpus(shop()))
    page = browse(live_server.url)
    page.clock.install()
    log_in(page, make_user("admin").username)
    page.goto(scan.get_absolute_url())
    # An answer with no content leaves the old page running, as one that is still on its way does.
    page.route(f"**{scan.get_absolute_url()}", lambda route: route.fulfill(status=204))
    with page.expect_response(f"**{scan.get_absolute_url()}"):
        run_jobs()
    page.evaluate("window.polls = 0; document.addEventListener('htmx:beforeRequest', () => polls++)")
    page.clock.run_for(10_000)
    assert page.evaluate("polls") == 0


def test_a_scope_is_estimated_and_an_opinion_is_accepted_with_one_key(live_server, browse):
    corpus, page = make_corpus(shop()), browse(live_server.url)
    log_in(page, make_user("admin").username)
    with JudgeServer(always(Reply('{"analysis": "Only <b>staff</b> get here.", "findings": []}'))) as model:
        JudgeProfile.objects.create(label="model", provider="openai", model="scripted", base_url=model.base_url())
        scan = start_scan(corpus, judge="model", estimate_first=True)
        run_jobs()
        page.goto(live_server.url + scan.get_absolute_url())
        page.get_by_role("button", name="Estimate findings").click()
        page.get_by_text("The scan is under way").wait_for()
        run_jobs()
        page.get_by_text("a second opinion on each finding.").wait_for()
        assert model.requests == []
        page.get_by_role("button", name="Start scan").click()
        page.get_by_text("The scan is under way").wait_for()
        run_jobs()
    page.get_by_text("The model saw").wait_for()
    first = corpus.findings.order_by("priority", "pk").first()
    page.goto(live_server.url + first.get_absolute_url())
    page.get_by_text("Only <b>staff</b> get here.").wait_for()
    read_the_finding(page)
    page.keyboard.press("y")
    page.locator(f"#row-{first.pk}").get_by_text("False positive").wait_for()
    first.refresh_from_db()
    assert (first.decision, first.reason) == ("false_positive", "The model disagrees: Only <b>staff</b> get here.")
