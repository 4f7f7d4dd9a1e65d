import os
import shutil
import threading
import time

import pytest

from capture import Wakeups, scan, settle


def put(path, content=b"sound", age_s=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (time.time() - age_s,) * 2)
    return path


def paths(files):
    return [found.path for found in files]


def test_what_sync_programs_leave_about_is_passed_over(tmp_path):
    wanted = [put(tmp_path / name) for name in ("A.M4A", "a.sync-conflict-20260101-101010-ABCDEFG.m4a", "x/y/memo")]
    for name in (
        ".syncthing.a.m4a.tmp ~syncthing~a.m4a.tmp .a.m4a.Xy12Zq .a.m4a.~1f2e .a.m4a.icloud a.m4a.nextcloud ._a.m4a",
        "a.m4a.PART a.m4a.crdownload note.txt~ .stversions/a~20260101-101010.m4a .dropbox.cache/a.m4a @eaDir/a.m4a",
    ):
        for part in name.split():
            put(tmp_path / part)
    put(tmp_path / "not yet.m4a", b"")
    os.mkfifo(tmp_path / "pipe.wav")
    (tmp_path / "gone.m4a").symlink_to("nowhere")
    listing = scan([tmp_path])
    assert (paths(listing.files), listing.problems) == (wanted, [])


def test_a_nas_keeps_its_bins_and_snapshots_but_not_its_owners_folders(tmp_path):
    own = [put(tmp_path / name / "a.m4a") for name in ("#ideas", "@home", "Snapshots of Rome")]
    for name in (
        "@Recycle",
        "@Recently-Snapshot",
        "#snapshot",
        "@GMT-2026.03.14-07.00.00",
        "~snapshot",
        "$RECYCLE.BIN",
    ):
        put(tmp_path / name / "a.m4a")
    assert sorted(paths(scan([tmp_path]).files)) == own


def test_1100_nested_folders_are_named_once_and_the_rest_is_watched(tmp_path):
    folders = [tmp_path.joinpath(*"d" * depth) for depth in range(1, 1101)]
    try:
        for folder in folders:
            folder.mkdir()
        with Wakeups(tmp_path, every_s=600) as wakeups:
            assert wakeups.wait(0)
            memo = put(tmp_path / "memo.m4a")
            assert wakeups.wait(20)
        listing = scan([tmp_path])
    finally:
        for folder in reversed(folders):
            folder.rmdir()
    assert paths(listing.files) == [memo]
    assert [(path, "nested over 100 deep" in cause) for path, cause in listing.problems] == [(folders[0], True)]


def test_a_repository_and_the_archive_inside_the_inbox_are_never_entered(tmp_path):
    memo = put(tmp_path / "memo.m4a")
    for name in ("memory/ramble.toml", "memory/state.md", "archive/old.m4a"):
        put(tmp_path / name)
    (tmp_path / "link").symlink_to("archive")
    assert paths(scan([tmp_path], skip=[tmp_path / "archive", tmp_path / "absent"]).files) == [memo]
    assert "never scanned" in scan([tmp_path / "memory"]).problems[0][1]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    put(tmp_path / "phone/memo.m4a")
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/phone").symlink_to(tmp_path / "phone")
    (tmp_path / "phone/back").symlink_to(tmp_path / "inbox")
    assert paths(scan([tmp_path / "inbox"]).files) == [tmp_path / "inbox/phone/memo.m4a"]


def test_files_given_by_name_are_listed_once_whatever_they_are_called(tmp_path):
    hidden, memo = put(tmp_path / ".memo.tmp"), put(tmp_path / "memo.m4a")
    listing = scan([hidden, memo, tmp_path, tmp_path / "typo.m4a"])
    assert {(found.path, found.named) for found in listing.files} == {(hidden, True), (memo, True)}
    assert len(listing.files) == 2
    assert listing.problems == [(tmp_path / "typo.m4a", "does not exist")]


def test_old_files_are_ready_and_vanished_ones_are_dropped(tmp_path):
    kept, gone = put(tmp_path / "a.m4a"), put(tmp_path / "b.m4a")
    files = scan([tmp_path]).files
    gone.unlink()
    ready, waiting = settle(files, wait_s=0)
    assert (paths(ready), waiting) == ([kept], [])


@pytest.mark.parametrize("age_s", [0, -86_400])
def test_a_file_just_written_is_ready_in_the_same_run_even_from_a_wrong_clock(tmp_path, age_s):
    memo = put(tmp_path / "memo.m4a", age_s=age_s)
    assert paths(settle(scan([tmp_path]).files)[0]) == [memo]


def test_a_file_that_keeps_growing_waits(tmp_path):
    memo, done = put(tmp_path / "memo.m4a", age_s=0), threading.Event()

    def copy():
        while not done.wait(0.05):
            with memo.open("ab") as stream:
                stream.write(b"more")

    writer = threading.Thread(target=copy)
    writer.start()
    ready, waiting = settle(scan([tmp_path]).files)
    done.set()
    writer.join()
    assert (ready, paths(waiting)) == ([], [memo])
    assert waiting[0].size > len(b"sound")


def drain(wakeups):
    while wakeups.wait(0.4):
        pass


def test_an_arriving_file_wakes_the_scan_but_reading_and_temporary_files_do_not(tmp_path):
    old = put(tmp_path / "deep/old.m4a")
    with Wakeups(tmp_path, every_s=600) as wakeups:
        assert wakeups.wait(0)
        old.read_bytes()
        scan([tmp_path])
        temporary = put(tmp_path / "deep/.syncthing.new.m4a.tmp")
        assert not wakeups.wait(0.5)
        temporary.rename(tmp_path / "deep/new.m4a")
        assert wakeups.wait(20)


def test_the_timer_wakes_the_scan_where_there_are_no_events(tmp_path):
    with Wakeups(tmp_path / "absent", every_s=0.2) as wakeups:
        assert wakeups.wait(0) and wakeups.wait(20)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda inbox: inbox.rename(inbox.with_name("old"))])
@pytest.mark.parametrize("noticed", [True, False])
def test_an_inbox_that_goes_and_comes_back_is_watched_again(tmp_path, remove, noticed):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    with Wakeups(inbox, every_s=600) as wakeups:
        assert wakeups.wait(0)
        remove(inbox)
        if noticed:
            assert wakeups.wait(20)
        inbox.mkdir()
        assert wakeups.wait(20)
        drain(wakeups)
        put(inbox / "memo.m4a")
        assert wakeups.wait(20)
