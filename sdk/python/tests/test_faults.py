"""Retries and failing closed, through a proxy on loopback that spoils the real server's answers."""

import json
import pickle
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from passdown import Passdown, PassdownError
from passdown._retry import pause_after

LOST = None


class Spoiler(BaseHTTPRequestHandler):
    """Each fault takes the server's JSON, and gives LOST or a status, a body and headers."""

    def do_POST(self):
        if self.server.silences:
            self.server.silenced.append(self.path)
            self.server.silences -= 1
            self.rfile.read()  # Until the client hangs up.
            return
        headers = {name: self.headers[name] for name in ("authorization", "idempotency-key") if name in self.headers}
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        real = self.server.upstream.request(self.command, self.path, content=body, headers=headers)
        self.server.keys.append(headers.get("idempotency-key"))
        spoiled = self.server.faults.pop(0)(real.json()) if self.server.faults else (real.status_code, real.json())
        if spoiled is not LOST:
            status, answer, *more = spoiled
            self.send_response(status)
            for header in more:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(server):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Spoiler) as proxy,
        httpx.Client(base_url=server.url, timeout=60) as upstream,
    ):
        proxy.upstream, proxy.faults, proxy.keys = upstream, [], []
        proxy.silences, proxy.silenced = 0, []
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        url, token = f"http://127.0.0.1:{proxy.server_port}", server.token("agent", "triage")
        with (
            Passdown(url=url, token=token) as proxy.patient,
            Passdown(url=url, token=token, retry_seconds=0) as proxy.hasty,
        ):
            yield proxy
        proxy.shutdown()


def test_a_command_whose_answer_is_lost_takes_effect_once(proxy, task_id):
    proxy.faults += [lambda _: LOST, lambda _: (502, "<html>Bad gateway</html>")]
    action = {"name": "refund", "category": "spend_money", "args": {"amount": 10}}
    assert [proxy.patient.check(task_id=task_id, action=action).proceed for _ in range(2)] == [True, False]
    assert len(set(proxy.keys[:3])) == 1


def test_after_a_silence_a_call_waits_until_the_server_is_heard_again(proxy, question, monkeypatch):
    monkeypatch.setattr("passdown._http.SILENCE_SECONDS", 2)
    monkeypatch.setattr("passdown._http.ASK_AGAIN_SECONDS", 0.05)
    proxy.silences = 3
    assert not proxy.patient.request(**question).terminal
    assert proxy.silenced == ["/v1/handoffs", "/healthz", "/healthz"]


def test_a_refusal_for_rate_is_tried_again_under_a_new_key(proxy, question):
    proxy.faults.append(lambda _: (429, {"code": "rate_limited", "message": "Slow down", "retryable": True}))
    assert not proxy.patient.request(**question).terminal
    assert len(set(proxy.keys)) == 2


@pytest.mark.parametrize("after", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_retry_after_past_the_limit_is_not_waited_for(proxy, question, after):
    proxy.faults.append(lambda _: (503, "Away", ("retry-after", after)))
    with pytest.raises(PassdownError, match="unavailable") as raised:
        proxy.patient.request(**question)
    assert pickle.loads(pickle.dumps(raised.value)).retry_after_seconds >= 3600


def test_pauses_grow_to_a_bound_and_keep_to_what_the_server_asked():
    assert 0.025 <= pause_after(0, 0) <= 0.05
    assert 1 <= pause_after(100_000, 0) <= 2
    assert 10 <= pause_after(0, 10) <= 15


def test_a_result_is_waited_for_past_retry_seconds(proxy, question):
    asked = proxy.hasty.cancel(proxy.hasty.request(**question).request_id)
    proxy.faults += [lambda _: LOST] * 2
    assert proxy.hasty.result(asked.request_id).status == "cancelled"


@pytest.mark.parametrize(
    "change",
    [
        {"status": "approved"},
        {"choice": "yes"},
        {"status": "completed"},
        {"status": "completed", "choice": "maybe"},
        {"default_choice": "maybe"},
        {"terminal": "yes"},
    ],
    ids=json.dumps,
)
def test_a_result_that_makes_no_sense_is_refused(proxy, question, change):
    asked = proxy.hasty.cancel(proxy.hasty.request(**question).request_id)
    proxy.faults.append(lambda real: (200, real | change))
    with pytest.raises(PassdownError, match="unexpected_result"):
        proxy.hasty.result(asked.request_id)


def test_a_later_servers_fields_and_open_statuses_are_kept(proxy, question):
    proxy.faults.append(lambda real: (202, real | {"status": "pondering", "mood": "calm"}))
    asked = proxy.hasty.request(**question)
    assert (asked.status, asked.mood) == ("pondering", "calm")


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: LOST,
        lambda _: (200, "<html>Sign in</html>"),
        lambda _: (302, ""),
        lambda real: (200, real | {"proceed": 1}),
    ],
    ids=["lost", "page", "redirect", "not true"],
)
def test_a_tool_does_not_run_without_a_clear_answer(proxy, task_id, fault):
    ran = []
    proxy.faults.append(fault)
    with pytest.raises(PassdownError):
        proxy.hasty.task(task_id).tool(name="look", category="read")(lambda: ran.append(1))()
    assert ran == []


def test_a_tls_fault_is_not_tried_again(server, question):
    with (
        Passdown(url=server.url.replace("http", "https"), token="t") as passdown,
        pytest.raises(PassdownError) as raised,
    ):
        passdown.request(**question)
    assert (raised.value.code, raised.value.retryable) == ("unavailable", False)
