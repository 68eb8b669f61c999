"""What holds on all pages: text stays text, and they suit a keyboard, a phone and the dark."""

import json

import pytest
from selenium.webdriver.common.keys import Keys

from support.api import EVERYTHING, path
from support.client import Consumer, publish
from support.waiting import wait_until

MARKUP = """<b id=planted>"'&amp;</b><img src=x> /?#%2F+ü""" + "w" * 60

UNNAMED_CONTROLS = """
    return [...document.querySelectorAll('a, button, input, select, textarea')]
        .filter(control => !(control.labels?.length || control.ariaLabel
                             || control.matches('a, button') && control.textContent))
        .map(control => control.outerHTML)"""
TOO_WIDE = """
    return [document.documentElement, ...document.querySelectorAll('.panel, .scroller, dialog')]
        .filter(box => box.scrollWidth > box.clientWidth)
        .map(box => box.ariaLabel ?? box.tagName)"""
FOREIGN_REQUESTS = """
    const [definitions, body, vhost, done] = arguments;
    Promise.allSettled([
        fetch(definitions, {method: 'POST', body, mode: 'no-cors', credentials: 'include'}),
        fetch(vhost, {method: 'DELETE', credentials: 'include'}),
        fetch(definitions, {credentials: 'include'}),
    ]).then(results => done(results.map(result => result.status)));"""


@pytest.fixture
def marked_up_pages(api, make_vhost, make_user, open_channel):
    """The address of every page that shows a name, on a broker where each name is markup."""
    name = make_vhost(MARKUP, description=MARKUP, tags=[MARKUP])
    make_user(MARKUP, name=name)
    api.put(path("permissions", name, name), EVERYTHING)
    api.put(path("topic-permissions", name, name), {"exchange": name, "write": "", "read": ""})
    api.put(path("policies", name, name),
            {"pattern": "", "definition": {"dead-letter-exchange": name}})
    channel = open_channel(name, client_properties={"connection_name": name, name: name})
    channel.exchange_declare(name, "direct", arguments={name: name})
    channel.queue_declare(name, arguments={name: name})
    channel.queue_bind(name, name, name)
    channel.basic_qos(prefetch_count=1)
    Consumer(channel, name, consumer_tag=name)
    publish(channel, name, name.encode(), name.encode(), type=name,
            headers={name: {name: name}, "x-death": [{"queue": name, "reason": name}]})
    stream = f"{name} log"
    channel.queue_declare(stream, durable=True,
                          arguments={"x-queue-type": "stream", "x-stream-compaction-key": name})
    api.put(path("queues", name, stream, "cursors", name), {"offset": 0})
    [listed] = api.get(path("vhosts", name, "channels"))
    return [("",), ("queues",), ("exchanges",), ("exchanges", name, name), ("connections",),
            ("connections", listed["connection_details"]["name"]), ("channels",),
            ("channels", listed["name"]), ("policies",), ("users",), ("users", name), ("vhosts",),
            ("vhosts", name), ("definitions",), ("queues", name, stream), ("queues", name, name)]


def test_pages_show_markup_as_text_fit_a_phone_and_name_their_controls(marked_up_pages, console):
    def check(what):
        assert MARKUP in console.driver.execute_script(
            "return document.querySelector('main').textContent"), what
        assert not console.within('//*[@id="planted" or @src="x"]').exists(), what
        assert console.driver.execute_script(UNNAMED_CONTROLS) == [], what
        assert console.driver.execute_script(TOO_WIDE) == [], what

    console.resize(375, 700)
    for address in marked_up_pages:
        console.go(*address)
        assert console.within("//h1").text(), address
        check(address)

    console.click("Get")
    console.within("//pre").wait_for(MARKUP)
    console.click("Browse")
    console.within("//summary").click()
    console.figure("Died").wait_for(MARKUP)
    console.click("Delete")
    console.dialog.wait_for(MARKUP)
    check("a message and a dialog")
    console.answer("Cancel")

    assert console.navigation.text() == ""
    console.click("Menu")
    console.navigation.click("Queues")
    console.wait_for("Add queue")
    assert console.navigation.text() == ""
    console.within('//tbody//a[contains(., "planted")]').click()
    console.main.wait_for("Purge", MARKUP)


def test_the_policy_stops_inline_script(console):
    console.driver.execute_script("""
        const script = document.createElement('script');
        script.textContent = 'window.ran = true';
        document.body.append(script);""")
    assert console.driver.execute_script("return window.ran") is None
    assert "Content Security Policy" in wait_until(console.errors, "the violation's report")[0]


def test_another_origin_can_neither_change_anything_nor_frame_it(api, vhost, serve, console):
    # The worst case: beside the console's session, the browser remembers a Basic login.
    console.driver.get(api.url.replace("//", "//guest:guest@") + "/api/whoami")
    console.driver.get(api.url + "/api/whoami")
    console.wait_for("administrator")
    definitions = f"{api.url}/api/{path('definitions', vhost)}"
    page = f"""<iframe src="{api.url}/"></iframe>
        <form method="post" enctype="text/plain" action="{definitions}">
        <input name='{{"queues": [{{"name": "by-form"}}], "rest": "' value='"}}'>
        <button>Send</button></form>"""
    console.driver.get(serve(lambda request: (200, "text/html", page.encode())))
    outcomes = console.driver.execute_async_script(
        FOREIGN_REQUESTS, definitions, json.dumps({"queues": [{"name": "by-fetch"}]}),
        f"{api.url}/api/{path('vhosts', vhost)}")
    assert outcomes == ["fulfilled", "rejected", "rejected"]
    console.click("Send")
    console.wait_for("another site's page may not change anything")
    assert api.get(path("queues", vhost)) == []

    assert any("frame-ancestors" in error for error in console.errors())
    console.expected_errors.append(r"/favicon\.ico| 403 ")
    console.load()


def test_a_queue_is_added_and_deleted_by_keyboard_alone(api, vhost, visitor):
    def tab_to(text):
        for _ in range(30):
            visitor.press(Keys.TAB)
            if visitor.focused().text == text:
                assert visitor.focused().value_of_css_property("outline-style") == "solid"
                return
        raise AssertionError(f"the Tab key does not reach {text}")

    visitor.driver.get(f"{visitor.url}/#/queues?vhost={vhost}")
    visitor.field("Password").element()
    visitor.press("guest\tguest\n")
    visitor.wait_for("No queues")
    tab_to("Add queue")
    visitor.press(Keys.ENTER, "typed", Keys.ENTER)
    visitor.wait_for_column("Name", ["typed"])
    assert visitor.focused().text == "Add queue"
    tab_to("typed")
    visitor.press(Keys.ENTER)
    visitor.wait_for("Purge")
    tab_to("Delete")

    for harmless in (Keys.ESCAPE, Keys.ENTER):
        visitor.press(Keys.ENTER)
        visitor.dialog.element()
        visitor.press(harmless)
        visitor.dialog.wait_until_gone()
        assert api.exists(path("queues", vhost, "typed"))
    visitor.press(Keys.ENTER, Keys.TAB, Keys.ENTER)
    visitor.wait_for("No queues")
    assert not api.exists(path("queues", vhost, "typed"))


def test_a_refresh_keeps_the_focus_and_what_is_being_typed(console, vhost, channel):
    for name in ("a", "b"):
        channel.queue_declare(name)
    publish(channel, "a", b"1")
    console.go("queues", query=f"vhost={vhost}&sort=messages&reverse=true")
    console.control("b").element().send_keys("")
    publish(channel, "b", b"1", b"2")
    console.wait_for_column("Name", ["b", "a"])
    assert console.focused().text == "b"

    console.go("queues", vhost, "b")
    console.fill({"Body": "half a"})
    publish(channel, "b", b"3")
    console.figure("Messages").wait_for("3")
    console.press(" thought")
    assert console.field("Body").element().get_property("value") == "half a thought"


def test_pausing_stops_the_refreshes(console, vhost, channel):
    console.go("queues", query=f"vhost={vhost}")
    console.click("Live")
    channel.queue_declare("late")
    # The browser's timers fire in order, so by then the next refresh would have begun.
    assert console.driver.execute_async_script("""
        const original = fetch;
        let calls = 0;
        window.fetch = (url, init) => (calls += url === 'api/overview', original(url, init));
        setTimeout(() => arguments[0](calls), 2500);""") == 0
    console.click("Paused")
    console.wait_for_column("Name", ["late"])


def test_the_theme_follows_the_system_until_it_is_chosen(console):
    def is_dark():
        colour = console.element().value_of_css_property("background-color")
        return int(colour.split("(")[1].split(",")[0]) < 128

    assert not is_dark()
    console.prefer("dark")
    wait_until(is_dark, "the dark theme")
    console.click("Light theme")
    console.driver.refresh()
    console.wait_for("Dark theme")
    assert not is_dark()
    console.click("Dark theme")
    console.prefer("light")
    wait_until(lambda: not is_dark(), "the system's theme to count again")


def test_an_address_that_leads_nowhere_says_so(console):
    for address in ("#/nothing", "#/queues/only-one", "#/users/%E0%A4%A"):
        console.go("policies")
        console.driver.get(f"{console.url}/{address}")
        console.wait_for("Not found")
