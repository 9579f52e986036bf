from django.apps import AppConfig


class TicketsConfig(AppConfig):
    name = "flawdash.tickets"

    def ready(self) -> None:
        from flawdash.findings.signals import scan_recorded
        from flawdash.tickets.filing import follow_scan

        scan_recorded.connect(follow_scan)
