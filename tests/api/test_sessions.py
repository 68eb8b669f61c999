"""The console's tokens, and the refusal of other sites' pages."""

import pytest

from support.api import Api, path

pytestmark = pytest.mark.deliberate_difference("the session routes and this check are our own")


class Session(Api):
    def __init__(self, api):
        super().__init__(api.url, None)
        self.opened = api.post("session")

    def login_headers(self):
        return {"Authorization": f"Bearer {self.opened['token']}"}

    def is_open(self):
        return self.request("GET", "whoami").status == 200


@pytest.fixture
def user(api, make_user):
    return api.as_user(make_user("monitoring"))


def test_a_token_stands_for_its_user_until_it_is_revoked(user):
    session, other = Session(user), Session(user)
    assert (session.opened["name"], session.opened["tags"]) == (user.login[0], ["monitoring"])
    assert session.get("whoami")["name"] == user.login[0]
    assert session.request("GET", "users").status == 401
    session.delete("session")
    reply = session.request("GET", "whoami")
    assert reply.refusal() == (401, "not_authorized", "Not_Authorized")
    # A challenge would make a browser open its own dialog over the console.
    assert "WWW-Authenticate" not in reply.headers
    assert other.is_open()


def test_no_cookie_is_set_and_a_token_cannot_renew_itself(user):
    assert "Set-Cookie" not in user.request("POST", "session").headers
    assert Session(user).request("POST", "session").status == 401


@pytest.mark.parametrize("change", ["password", "tags", "deletion"])
def test_a_change_of_the_user_ends_the_session(api, user, change):
    session = Session(user)
    route = path("users", user.login[0])
    if change == "deletion":
        api.delete(route)
    elif change == "tags":
        api.put(route, {**api.get(route), "tags": []})
    else:
        api.put(route, {"password": "new", "tags": ["monitoring"]})
    assert not session.is_open()


@pytest.mark.limit("Tokens of one user")
def test_the_oldest_of_too_many_sessions_ends(user):
    sessions = [Session(user) for _ in range(101)]
    assert [session.is_open() for session in sessions[:2]] == [False, True]


@pytest.mark.parametrize("headers", [
    {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "null"},
    {"Origin": "http://other.example"}, {"Origin": "http://127.0.0.1:1"}])
def test_another_site_changes_nothing_and_reads_nothing(api, vhost, headers):
    route = path("queues", vhost, "q")
    api.put(route)
    for method, target, body in [("DELETE", route, None), ("PUT", route + "2", {}),
                                 ("POST", path("definitions", vhost), {"queues": [{"name": "r"}]})]:
        assert api.request(method, target, body, headers).refusal()[:2] == (403, "forbidden")
    reply = api.request("GET", path("queues", vhost), headers=headers)
    assert [queue["name"] for queue in reply.json()] == ["q"]
    assert "Access-Control-Allow-Origin" not in reply.headers
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_the_console_s_own_origin_may_write(api, vhost):
    own = {"Origin": api.url.rstrip("/")}
    behind_a_proxy = {"Origin": "https://broker.example", "Sec-Fetch-Site": "same-origin"}
    assert [api.request("PUT", path("queues", vhost, "q"), {}, headers).status
            for headers in (own, behind_a_proxy)] == [201, 204]


def test_the_scheme_of_a_token_may_be_in_any_case(api):
    session = Session(api)
    headers = {"Authorization": f"bEARER {session.opened['token']}"}
    assert session.request("GET", "whoami", headers=headers).status == 200
    assert session.request("POST", "session", headers=headers).status == 401
    assert session.request("DELETE", "session", headers=headers).status == 204
    assert session.request("GET", "whoami").status == 401
