"""`bough flame` and `bough export --format html`. The page is used as a person would, in one browser."""
import os
import re
import signal
import subprocess

import pytest
from annotated import PID, Sampled, objdump, symbols
from browser_page import Browser
from rebuilds import record_costs
from selenium.webdriver import Keys
from support import BOUGH, bough, perf
from synthetic import BASIC, BRANCH_STACK, CALLCHAIN, IDENTIFIER, IP, TID, USER_CONTEXT, Recording

BASE, TRUNCATED = 0x10000000, 0x7472756e63000001
NO_DESKTOP = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "SSH_CONNECTION": ""}
START, MILLISECOND = 10**10, 10**6


class Stacks(Recording):
    """Samples in functions of any name, which a JIT map gives. Stacks are listed outermost first."""

    def __init__(self, folder, sample_type=BASIC | CALLCHAIN, **options):
        super().__init__(sample_type, **options)
        self.folder, self.addresses = folder, {}
        self.comm(PID, "program")
        self.mmap(PID, BASE, 1 << 24, "//anon")

    def add(self, stack, count=1, end=(), **options):
        chain = [self.addresses.setdefault(name, BASE + 16 * len(self.addresses)) + 8 for name in stack[::-1]]
        for _ in range(count):
            self.sample(PID, chain[0], chain=[USER_CONTEXT, *chain, *end], **options)

    def export(self, *arguments, name="page.html", **options):
        (self.folder / "tmp").mkdir(exist_ok=True)
        (self.folder / "tmp" / f"perf-{PID}.map").write_bytes(b"".join(
            b"%x 10 %s\n" % (address, os.fsencode(function)) for function, address in self.addresses.items()))
        return export(self, self.folder, "--symfs", self.folder, *arguments, name=name, **options)


def export(data, folder, *arguments, name="page.html", **options):
    bough("export", "-i", data.write(folder / "perf.data"), "--format", "html", "-o", folder / name, *arguments,
          **options)
    return folder / name


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """One second in three phases with pauses between. The second thread has the last of them."""
    data = Stacks(tmp_path_factory.mktemp("tree"), BASIC | CALLCHAIN | IDENTIFIER, events=("cpu-clock", "faults"))
    data.comm(PID, "helper", tid=PID + 1)
    for at in range(100):
        time = START + 2 * at * MILLISECOND
        data.add(["main", "parse", "read"], 2, time=time, period=1000)
        data.add(["main", "parse"], time=time, period=2000)
    for at in range(100):
        data.add(["main", "walk", "walk", "walk", "read"], time=START + (400 + 2 * at) * MILLISECOND, period=1000)
    for at in range(101):
        data.add(["worker", "zip"], 5 * bool(at), time=START + (800 + 2 * at) * MILLISECOND, period=1000, tid=PID + 1)
    data.add(["main", "touch"], 3, event=1, period=7, time=START + 1000 * MILLISECOND)
    data.page = data.export()
    return data


@pytest.fixture
def page(browser, tree):
    return browser.open(tree.page)


def test_boxes_are_as_wide_as_their_periods(page):
    assert page.text("#title") == "program" and page.text("#facts") == "903 samples · 1 s · x86_64"
    assert page.text("#chosen") == "900 samples · 1 ms"
    assert page.box(0, 0.5) == ("all", "100.00%")
    assert [page.box(1, share) for share in (0.49, 0.51)] == [("main", "50.00%"), ("worker", "50.00%")]
    assert [page.box(2, share) for share in (0.39, 0.41)] == [("parse", "40.00%"), ("walk", "10.00%")]
    assert [page.box(3, share) for share in (0.19, 0.21)] == [("read", "20.00%"), None]
    assert page.colour(3, 0.19)[3] == 255 and page.colour(3, 0.21)[3] == 0
    assert page.box(5, 0.45) == ("read", "10.00%")
    assert not any(page.find(part).is_displayed() for part in ("#lost", "#truncated", "#branches-tab"))


def test_zoom(page):
    page.click_box(2, 0.1)
    assert [page.box(row, 0.9) for row in (1, 2, 3)] == [("main", "50.00%"), ("parse", "40.00%"), None]
    assert page.box(3, 0.49) == ("read", "20.00%")
    page.click_box(1, 0.5)
    assert page.box(2, 0.9) == ("walk", "10.00%")
    page.click("#unzoom")
    assert page.box(1, 0.9) == ("worker", "50.00%")
    page.click_box(1, 0.1)
    page.type("body", Keys.ESCAPE)
    assert page.box(1, 0.9) == ("worker", "50.00%")


def test_zoom_gives_way_where_the_choice_has_no_samples(page):
    page.click_box(2, 0.1)
    page.choose("#thread", f"helper ({PID + 1})")
    assert page.box(2, 0.1) == ("zip", "100.00%")


def test_inverted(page):
    page.click("#inverted")
    assert [page.box(1, x) for x in (0.1, 0.3, 0.9)] == [("parse", "20.00%"), ("read", "30.00%"), ("zip", "50.00%")]
    assert [page.box(2, x) for x in (0.3, 0.45)] == [("parse", "20.00%"), ("walk", "10.00%")]


@pytest.mark.parametrize("query, outcome", [("WALK", "10.00% matched"), ("/^(read|parse)$/", "50.00% matched"),
                                            ("r.ad", "No match"), ("/(/", "Not a valid pattern")])
def test_search_counts_each_stack_once(page, query, outcome):
    page.type("body", "/")
    page.driver.switch_to.active_element.send_keys(query)
    page.settle()
    assert page.text("#matches") == outcome


def test_search_marks_boxes_and_narrows_the_table(page):
    before = page.colour(3, 0.1)
    page.type("#search", "read")
    assert before != page.colour(3, 0.1) == page.colour(5, 0.45) != page.colour(2, 0.1)
    page.click("#functions-tab")
    assert [row[3] for row in page.rows("#function-table")] == ["read"]


def test_choice_of_thread_and_event(page):
    assert page.options("#thread") == ["All threads", f"program (process {PID})", f"helper ({PID + 1})",
                                       f"program ({PID})"]
    page.choose("#thread", f"program ({PID})")
    assert page.box(2, 0.9) == ("walk", "20.00%")
    page.choose("#event", "faults")
    assert page.box(2, 0.5) == ("touch", "100.00%") and page.text("#chosen").startswith("3 samples")
    page.choose("#thread", f"helper ({PID + 1})")
    assert page.find("#empty").is_displayed()


@pytest.mark.parametrize("start, end", [(0.3, 0.7), (0.7, 0.3)])
def test_choice_of_time(page, start, end):
    page.drag_time(start, end)
    assert page.text("#chosen") == "100 samples · 100 µs" and page.box(2, 0.1) == ("walk", "100.00%")
    shown = [float(number) for number in re.fullmatch(r"(\S+) ms to (\S+) ms", page.text("#range")).groups()]
    assert shown == pytest.approx([300, 700], abs=10)
    page.click("#whole-time")
    assert page.text("#chosen").startswith("900 samples")


def test_table_of_functions(page):
    page.click("#functions-tab")
    assert [row[:4] for row in page.rows("#function-table")] == [
        ["50.00%", "50.00%", "500", "zip"], ["30.00%", "30.00%", "300", "read"], ["20.00%", "40.00%", "100", "parse"],
        ["", "50.00%", "0", "main"], ["", "50.00%", "0", "worker"], ["", "10.00%", "0", "walk"]]
    for order in (sorted, lambda names: sorted(names, reverse=True)):
        page.click("#function-table th button", "Function")
        names = [row[3] for row in page.rows("#function-table")]
        assert names == order(names)
    page.click("#function-table td", "read")
    assert page.rows("#callers") == [["20.00%", "parse"], ["10.00%", "walk"]] and page.rows("#callees") == []
    page.click("#callers td", "walk")
    assert page.rows("#callers") == [["10.00%", "main"], ["10.00%", "walk"]]
    assert page.rows("#callees") == [["10.00%", "read"], ["10.00%", "walk"]]


def test_a_box_leads_to_its_callers_and_callees(page):
    page.click_box(1, 0.1)
    page.click("#zoomed-details")
    assert page.text("#function-details h2") == "main"
    assert page.rows("#callees") == [["40.00%", "parse"], ["10.00%", "walk"]]


def test_theme_follows_the_system_and_the_button(page):
    def is_dark():
        ground = page.find("body").value_of_css_property("background-color")
        verdicts = {sum(map(int, re.findall(r"\d+", ground)[:3])) < 384, sum(page.colour(1, 0.3)[:3]) < 384}
        assert len(verdicts) == 1
        return verdicts.pop()

    for scheme in ("dark", "light"):
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page.settle()
        assert is_dark() == (scheme == "dark")
    page.click("#theme")
    assert is_dark()


def test_filters_of_export(browser, tree):
    page = browser.open(tree.export("-e", "cpu-clock", "--tid", PID + 1, name="filtered.html"))
    assert page.options("#event") == ["cpu-clock"] and page.box(2, 0.1) == ("zip", "100.00%")


def test_the_policy_admits_only_the_pages_own_script_and_style(tree):
    html = tree.page.read_text()
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', html)[1]
    assert re.match(r"default-src 'none'; style-src 'sha256-\S+'; script-src 'sha256-\S+'; base-uri 'none'", policy)
    assert not re.search(r"\b(src|href)=|https?:|url\(", html)


def test_names_stay_text(browser, tmp_path):
    names = {"</script><b>x": "</script><b>x", "<!-- \"a\" 'b' \\ ; &amp;": "<!-- \"a\" 'b' \\ ; &amp;",
             "{{script}}": "{{script}}", "caf\udce9 \udced\udca0\udc80": "caf\ufffd \ufffd\ufffd\ufffd", "é樹🌳": "é樹🌳"}
    data = Stacks(tmp_path, events=("<i>\"e\"",))
    data.comm(PID, b"</script>\n'\xff")
    for name in names:
        data.add([name])
    page = browser.open(data.export())
    assert page.text("#title") == "</script>␊'\ufffd" and page.options("#event") == ["<i>\"e\""]
    assert {page.box(1, share)[0] for share in (0.1, 0.3, 0.5, 0.7, 0.9)} == set(names.values())
    page.click("#functions-tab")
    assert sorted(row[3] for row in page.rows("#function-table")) == sorted(names.values())


def test_lost_samples_and_truncated_stacks_are_stated(browser, tmp_path):
    data = Stacks(tmp_path)
    data.add(["main", "leaf"], 6)
    data.add(["deep", "leaf"], 2, end=[TRUNCATED])
    data.kernel_record(13, data.pack("Q", 1234), PID)
    page = browser.open(data.export())
    assert page.text("#lost") == "1,234 samples lost" and page.text("#truncated") == "2 stacks truncated (25.00%)"
    assert page.box(1, 0.1) == ("[truncated]", "25.00%")
    page.click("#notices summary")
    assert "went beyond the copy of the stack" in page.text("#notices ul")


def test_samples_without_stacks_or_times(browser, tmp_path):
    data = Stacks(tmp_path, IP | TID)
    data.add(["leaf"], 3)
    data.sample(PID, 0x10)
    page = browser.open(data.export())
    assert [page.box(1, share) for share in (0.1, 0.9)] == [("[unknown]", "25.00%"), ("leaf", "75.00%")]
    assert not page.find("#activity").is_displayed()


def test_recordings_merge(browser, tree, tmp_path):
    data = tree.folder / "perf.data"
    bough("flame", "--symfs", tree.folder, "-i", data, "-i", data, cwd=tmp_path, env=NO_DESKTOP)
    page = browser.open(tmp_path / "flame.html")
    assert page.text("#chosen") == "1,800 samples · 2 ms" and page.box(2, 0.39) == ("parse", "40.00%")


def test_merged_recordings_each_start_at_zero(browser, tmp_path):
    def two_phases(start):
        data = Stacks(tmp_path)
        for at in range(1000):
            data.add(["early" if at < 500 else "late"], time=start + at * MILLISECOND)
        return data
    other = two_phases(1000 * START).write(tmp_path / "other.data", pipe=True)
    page = browser.open(two_phases(START).export("-i", other))
    page.drag_time(0.6, 0.9)
    shown = [float(number) for number in re.fullmatch(r"(\S+) ms to (\S+) ms", page.text("#range")).groups()]
    assert shown == pytest.approx([600, 900], abs=10) and page.box(1, 0.5) == ("late", "100.00%")
    assert int(page.text("#chosen").split()[0]) == pytest.approx(600, abs=20)


def test_jit_functions_add_up_across_processes(browser, tmp_path):
    data = Stacks(tmp_path)
    data.add(["run"], 3)
    data.mmap(PID + 1, BASE, 1 << 24, "//anon")
    data.sample(PID + 1, BASE + 0x108, chain=[USER_CONTEXT, BASE + 0x108])
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp" / f"perf-{PID + 1}.map").write_text(f"{BASE + 0x100:x} 10 run\n")
    assert browser.open(data.export()).box(1, 0.9) == ("run", "100.00%")


def test_listings_of_merged_builds_keep_their_names(browser, build, tmp_path):
    first = record_costs(tmp_path / "a", build("two_costs.c"), {"parse": 3})
    second = record_costs(tmp_path / "b", build("two_costs.c", "-DPADDING=9"), {"parse": 2, "render": 1})
    bough("flame", "-i", first, "-i", second, cwd=tmp_path, env=NO_DESKTOP)
    page = browser.open(tmp_path / "flame.html")
    page.click("nav button", "Assembly")
    assert [re.search("parse|render", row[1])[0] for row in page.rows("#listing-table")] == ["parse", "parse", "render"]


@pytest.mark.parametrize("name, label", [
    ("f", "f"), (f"std::map<{'a' * 999}, b<c> >::find", "std::map::find"),
    (f"{'a' * 999}::b<c>::operator<=>", "b::operator<=>")], ids=["letter", "template", "scope"])
def test_the_longest_form_of_a_name_that_fits_is_drawn(browser, tmp_path, name, label):
    data = Stacks(tmp_path)
    data.add(["main", name])
    page = browser.open(data.export())
    page.driver.execute_script("window.labels = new Set();"
                               "document.getElementById('flame-canvas').getContext('2d').fillText ="
                               "  label => window.labels.add(label)")
    page.click("#inverted")
    assert set(page.driver.execute_script("return [...window.labels]")) == {"all", label, "main"}


def test_filters_that_pass_nothing_get_a_notice(tmp_path):
    data = Stacks(tmp_path)
    data.add(["main"], 1)
    result = bough("export", "-i", data.write(tmp_path / "perf.data"), "--format", "html", "--comms", "absent")
    assert "has no samples that match" in result.stderr


def test_no_samples(browser, tmp_path):
    assert browser.open(Stacks(tmp_path).export()).text("#empty") == "There are no samples here."


def test_assembly_and_branches(browser, build, tmp_path):
    binary = build("branch_kinds.S", "-nostdlib", "-static", "-g", compiler="x86_64-linux-gnu-gcc")
    at = symbols(binary)
    subprocess.run(["x86_64-linux-gnu-strip", "-K", "_start", "-K", "leaf", "--keep-section=.debug*", binary],
                   check=True)
    data = Sampled(binary, sample_type=BASIC | BRANCH_STACK, branch_sample_type=8)
    loop, call = ([at[source] + data.shift, at[target] + data.shift]
                  for source, target in (("conditional", "again"), ("direct_call", "leaf")))
    mispredicted, predicted = 1, 2
    data.at(at["again"], at["again"], at["again"], at["jump"], at["leaf"],
            branches=[(*call, predicted), (*loop, predicted), (*loop, predicted), (*loop, predicted),
                      (*loop, mispredicted)])
    page = browser.open(export(data, tmp_path))
    page.click("#functions-tab")
    page.click("#show-assembly")
    assert page.rows("#listing-table") == [["80.00%", "_start"], ["20.00%", "leaf"]]
    lines = {at["_start"] + int(row[3], 16): row for row in page.rows("#listing") if len(row) == 5}
    assert {address: row[4].split()[0] for address, row in lines.items()} == {
        address: text.split()[0] for address, text in objdump(binary, program="x86_64-linux-gnu-objdump").items()
        if address < at["leaf"]}
    assert {address: row[0] for address, row in lines.items() if row[0]} == {at["again"]: "75.00%",
                                                                             at["jump"]: "25.00%"}
    assert lines[at["conditional"]][1:3] == ["20", "75.00%"]
    assert ["", "branch_kinds.S:8"] in page.rows("#listing")
    assert "dec" in page.text("#listing .chosen")
    page.click("#listing button", f"{at['last'] - at['_start']:x} ↓")
    assert "$0x3c" in page.text("#listing .chosen")
    page.click("#listing-table td", "leaf")
    assert page.text("#listing h2") == "leaf"

    page.click("#branches-tab")
    assert page.rows("#branch-table") == [
        ["80.00%", "20", "25.00%", "_start+0x7 (branch_kinds.S:10)", "_start+0x5 (branch_kinds.S:8)"],
        ["20.00%", "5", "0.00%", "_start+0x9 (branch_kinds.S:12)", "leaf+0x0 (branch_kinds.S:33)"]]


def test_a_hundred_thousand_stacks(browser, tmp_path):
    data = Stacks(tmp_path)
    for number in range(100000):
        data.add([f"{level}{digit}" for level, digit in zip("abcde", f"{number:05}")])
    path = data.export(env={"BOUGH_THREADS": "3"})
    assert path.read_bytes() == data.export(name="serial.html", env={"BOUGH_THREADS": "1"}).read_bytes()
    page = browser.open(path)
    assert page.box(4, 0.5)[0] == "Functions too narrow to draw"
    for row, share in enumerate((0.35, 0.15, 0.45, 0.15), 1):
        page.click_box(row, share)
    assert [page.box(row, 0.55)[0] for row in range(1, 6)] == ["a3", "b1", "c4", "d1", "e5"]
    assert "1 sample " in page.text("#tooltip")
    page.click("#inverted")
    assert [page.box(row, 0.255) for row in (1, 2)] == [("e2", "10.00%"), ("d5", "1.00%")]


def test_a_deep_stack_scrolls_by_hand_and_to_a_match(browser, tmp_path):
    data = Stacks(tmp_path)
    data.add([f"level{depth}" for depth in range(1, 3001)])
    page = browser.open(data.export())
    page.driver.execute_script("document.getElementById('flame-scroller').scrollTop = 2000 * 20")
    page.settle()
    assert page.box(1, 0.5) == ("level2001", "100.00%") and page.colour(1, 0.5)[3] == 255
    page.type("#search", "level777")
    assert 750 < int(page.box(0, 0.5)[0].removeprefix("level")) < 777


def test_size_follows_the_stacks_and_not_the_samples(tmp_path):
    def size(sample_count):
        data = Stacks(tmp_path)
        for number in range(sample_count):
            data.add(["main", f"leaf{number % 5}"], time=START + number * 10**9 // sample_count)
        return data.export().stat().st_size

    assert size(50000) < size(2000) + 2000


def test_flame_records_with_stacks(browser, build, tmp_path):
    program = build("call_tree.c", "-O0", "-pthread")
    result = bough("flame", "-e", "cpu-clock:u", "-F", "999", program, cwd=tmp_path, env=NO_DESKTOP)
    assert "wrote flame.html" in result.stderr
    page = browser.open(tmp_path / "flame.html")
    page.click("#functions-tab")
    shown = {row[3]: int(row[2].replace(",", "")) for row in page.rows("#function-table")}
    leaves = perf("script", "-i", tmp_path / "perf.data", "-G", "-F", "ip,sym").stdout.split()
    assert [shown["spin"], shown["shared"]] == [leaves.count("spin"), leaves.count("shared")]
    page.click("#function-table td", "shared")
    assert {name for _, name in page.rows("#callers")} == {"heavy", "light", "in_thread"}


def test_flame_reads_what_export_reads(tree, tmp_path):
    exported = tree.page.read_text()
    bough("flame", "--symfs", tree.folder, "-i", tree.folder / "perf.data", cwd=tmp_path, env=NO_DESKTOP)
    assert (tmp_path / "flame.html").read_text() == exported
    assert bough("flame", "--symfs", tree.folder, "-o", "-", cwd=tree.folder, stdin=subprocess.DEVNULL,
                 env=NO_DESKTOP).stdout == exported


def test_flame_ends_as_its_command_does(tmp_path):
    result = bough("flame", "-q", "--recording", "kept.data", "-o", "kept.html", "sh", "-c", "exit 3", status=3,
                   cwd=tmp_path, env=NO_DESKTOP)
    assert "wrote" not in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.data", "kept.html"]


def test_an_interrupt_ends_the_recording_and_not_the_page(tmp_path):
    with subprocess.Popen([BOUGH, "flame", "--no-open", "sh", "-c", "echo ready; exec sleep 60"], cwd=tmp_path,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as flame:
        assert flame.stdout.readline() == b"ready\n"
        flame.send_signal(signal.SIGINT)
        assert flame.wait(60) == -signal.SIGINT
    assert (tmp_path / "flame.html").read_text().endswith("</html>\n")


@pytest.mark.parametrize("arguments, cause", [
    (["-i", "perf.data", "true"], "-i shows an existing recording"),
    (["-i", "perf.data", "-F", "99"], "-i shows an existing recording"),
    (["-i", "perf.data", "-o", "perf.data"], "is an input"),
    (["-o", "perf.data", "touch", "ran"], "is to hold the recording"),
    (["-o", "./new", "--recording", "new", "touch", "ran"], "is to hold the recording"),
    (["-o", "absent/flame.html", "touch", "ran"], "cannot write absent/flame.html"),
    (["-o", ".", "touch", "ran"], "Is a directory"),
    (["-o", "-", "true"], "standard output"),
    (["./absent"], "absent")])
def test_refusals_lose_nothing(tmp_path, arguments, cause):
    before = Stacks(tmp_path).write(tmp_path / "perf.data").read_bytes()
    result = bough("flame", *arguments, status=None, cwd=tmp_path, env=NO_DESKTOP)
    assert result.returncode and cause in result.stderr
    assert os.listdir(tmp_path) == ["perf.data"] and (tmp_path / "perf.data").read_bytes() == before


@pytest.mark.parametrize("settings, arguments, opens", [
    ({"DISPLAY": ":0"}, [], True), ({"WAYLAND_DISPLAY": "wayland-0"}, [], True), ({}, [], False),
    ({"DISPLAY": ":0"}, ["--no-open"], False), ({"DISPLAY": ":10", "SSH_CONNECTION": "remote"}, [], False)])
def test_a_browser_opens_only_on_a_desktop(tmp_path, settings, arguments, opens):
    """The stand-in inherits a pipe, so the end of that shows that it has run, or never will."""
    reading, writing = os.pipe()
    (tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$@" > /dev/fd/{writing}\n')
    (tmp_path / "xdg-open").chmod(0o755)
    bough("flame", "-i", Stacks(tmp_path).write(tmp_path / "perf.data"), "-o", "-my page.html", *arguments,
          cwd=tmp_path, env={**NO_DESKTOP, **settings, "PATH": str(tmp_path)}, pass_fds=[writing])
    os.close(writing)
    with open(reading) as opened:
        assert opened.read() == f"{tmp_path.resolve()}/-my page.html\n" * opens
