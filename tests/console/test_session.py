"""Logging in and out, what each kind of user is shown, and the overview."""

from support.api import EVERYTHING, path
from support.client import open_connection, publish
from support.waiting import wait_until


def token_of(console):
    return console.driver.execute_script("return JSON.parse(Object.values(sessionStorage)).token")


def test_login_survives_a_reload_and_logout_ends_it(api, make_user, visitor):
    name, _ = make_user(name="zoë")
    visitor.expected_errors.append(r"/api/(session|overview|whoami|queues|nodes).* 401 ")
    api.put(path("users", name), {"password": "pä:ß ✓", "tags": []})
    visitor.load()
    visitor.try_login((name, "wrong"))
    visitor.wait_for("The name or password is wrong")
    visitor.try_login((name, "pä:ß ✓"))
    visitor.wait_for("no tag that allows the console")

    api.put(path("users", name), {"password": "pä:ß ✓", "tags": ["management"]})
    visitor.log_in((name, "pä:ß ✓"))
    visitor.driver.refresh()
    visitor.wait_for("Deepest queues", name)
    assert "pä:ß" not in visitor.driver.execute_script(
        "return JSON.stringify([sessionStorage, localStorage, document.cookie])")

    bearer = {"Authorization": f"Bearer {token_of(visitor)}"}
    assert api.request("GET", "whoami", headers=bearer).status == 200
    visitor.click("Log out")
    visitor.field("Password").element()
    assert api.request("GET", "whoami", headers=bearer).status == 401


def test_an_ended_session_leads_to_the_login_and_back_to_the_page(api, console):
    console.expected_errors.append(r"/api/.* 401 ")
    console.go("users")
    console.click("Add user")
    api.request("DELETE", "session", headers={"Authorization": f"Bearer {token_of(console)}"})
    console.wait_for("Your session has ended")
    assert not console.dialog.exists()
    console.log_in()
    console.main.wait_for("Add user")


def test_tags_decide_what_is_offered(api, vhost, make_user, visitor):
    name, password = make_user("management")
    api.put(path("permissions", vhost, name), EVERYTHING)
    visitor.load()
    visitor.log_in((name, password))
    visitor.panel("Broker").wait_for("Listeners")
    assert "Open files" not in visitor.text()
    assert visitor.navigation.text().split("\n") == [
        "Overview", "Queues", "Exchanges", "Connections", "Channels", "Policies"]
    visitor.go("users")
    visitor.wait_for("Not allowed")
    visitor.go("policies")
    visitor.wait_for("No policies")
    assert not visitor.control("Add policy").exists()

    api.put(path("users", name), {**api.get(path("users", name)), "tags": ["policymaker"]})
    visitor.wait_for("Add policy")
    assert not visitor.control("Add operator policy").exists()


def test_a_refusal_is_shown_and_keeps_the_session(api, vhost, make_user, visitor):
    visitor.expected_errors.append(r"/api/queues/.* 401 ")
    name, password = make_user("monitoring")
    visitor.load()
    visitor.log_in((name, password))
    visitor.go("queues", query=f"vhost={vhost}")
    visitor.wait_for("No access")
    api.put(path("permissions", vhost, name), {**EVERYTHING, "configure": ""})
    visitor.click("Add queue")
    visitor.dialog.fill({"Name": "forbidden\n"})
    visitor.dialog.wait_for("refused")
    assert visitor.navigation.exists()


def test_the_overview_follows_the_broker(start_broker, visitor):
    broker = start_broker()
    visitor.url = broker.http_url
    visitor.load()
    visitor.log_in()
    visitor.wait_for("Nothing is waiting", "no alarms", "Open files")
    assert not visitor.panel("Cluster").exists()

    with open_connection(broker.url) as connection:
        channel = connection.channel()
        channel.queue_declare("backlog")
        publish(channel, "backlog", b"1", b"2", b"3")
    deepest = visitor.panel("Deepest queues")
    deepest.wait_for_column("Messages", ["3"])
    assert deepest.column("Consumers") == ["none"]

    def plotted():
        return visitor.driver.execute_script("""
            return Chart.getChart(document.querySelector('canvas')).data.datasets[0].data
                .map(point => point.y)""")

    wait_until(lambda: plotted()[-1] == 3, "the chart to rise")
    assert plotted()[0] == 0

    visitor.expected_errors.append("net::ERR_")
    broker.stop()
    visitor.wait_for("out of date", "cannot be reached", "backlog")


def test_an_alarm_is_shown_on_every_page(start_broker, visitor):
    broker = start_broker("--disk-free-limit", "1000000GiB")
    visitor.url = broker.http_url
    visitor.load()
    visitor.log_in()
    visitor.wait_for("Publishers are blocked by the disk alarm", "under the limit")
    visitor.figure("Publishing").wait_for("blocked")
    visitor.go("users")
    visitor.wait_for("Add user", "Publishers are blocked")


def test_it_works_under_the_prefix_of_a_proxy(api, serve, visitor):
    def forward(request):
        if not request.path.startswith("/broker/"):
            return 404, "text/plain", b""
        reply = api.as_user(None).request(
            request.command, request.path.removeprefix("/broker"),
            headers={"Authorization": request.headers.get("Authorization", "")})
        return reply.status, reply.headers["Content-Type"], reply.body

    visitor.url = serve(forward) + "/broker"
    visitor.load()
    visitor.log_in()
    visitor.navigation.click("Exchanges")
    visitor.wait_for("amq.direct")
