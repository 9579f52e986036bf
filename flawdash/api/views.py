"""The page on which an admin sets the webhook."""

from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires
from flawdash.api.models import Delivery, Webhook
from flawdash.api.notices import announce_test
from flawdash.ui.editing import RefusesStaleSaves, one_save_at_a_time

_DELIVERIES_SHOWN = 20


class WebhookForm(RefusesStaleSaves, forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=2000,
        required=False,
        help_text="It is sent JSON with a “text” key, which Slack and Mattermost show. Leave it empty to send nothing.",
    )

    def clean_url(self) -> str:
        """Django's own check refuses the one-word hosts of private networks."""
        url: str = self.cleaned_data["url"]
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if url and not (valid and url.isprintable() and " " not in url):
            raise forms.ValidationError("Give an http:// or https:// address.")
        return url


@requires(Role.ADMIN)
@one_save_at_a_time
def webhook_settings(request: HttpRequest) -> HttpResponse:
    webhook = Webhook.objects.first()
    form = WebhookForm(request.POST if request.method == "POST" else None, initial={"url": webhook and webhook.url})
    if form.is_valid():
        if url := form.cleaned_data["url"]:
            Webhook.objects.update_or_create(pk=1, defaults={"url": url})
        else:
            Webhook.objects.all().delete()
        messages.success(request, "The webhook is saved." if url else "The webhook is removed.")
        return redirect("webhook:settings")
    deliveries = Delivery.objects.select_related("run", "scan__corpus").order_by("-created_at")[:_DELIVERIES_SHOWN]
    context = {"form": form, "webhook": webhook, "deliveries": deliveries, "signed": bool(settings.WEBHOOK_SECRET)}
    return render(request, "api/webhook.html", context)


@requires(Role.ADMIN)
@require_POST
def send_test(request: HttpRequest) -> HttpResponse:
    if Webhook.objects.exists():
        announce_test()
    return redirect("webhook:settings")
