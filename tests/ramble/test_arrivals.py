"""Files that come twice in one form or another, and are filed once."""


def run(owner, said=None, **settings):
    with owner.pipeline(print if said is None else said.append, **settings) as pipeline:
        return pipeline.run([owner.inbox])


def test_a_memo_that_the_phone_sends_again_is_archived_once(owner, tmp_path):
    for words in ("It rained.", "It rained.", "We swam.", "We swam."):
        owner.drop("note.txt", f"Note to self, {words}".encode())
        run(owner, archive=tmp_path / "archive")
        assert not list(owner.inbox.iterdir())
    assert sorted(path.name for path in (tmp_path / "archive").iterdir()) == ["note (2).txt", "note.txt"]
    assert len(owner.utterances()) == 2
