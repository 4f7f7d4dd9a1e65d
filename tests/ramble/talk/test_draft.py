from hypothesis import given
from hypothesis import strategies as st

from ramble.talk.draft import Draft
from transcribe import Transcript, Utterance


def stretch(*said, warnings=()):
    return Transcript(tuple(Utterance(*one) for one in said), "en" if said else None, 0, "tiny", "cpu", warnings)


def texts(draft):
    return [said.text for said in draft.transcript([]).utterances]


def test_a_sentence_cut_at_a_pause_is_heard_again_whole():
    draft = Draft()
    draft.add(stretch((0.5, 2, "It rained."), (3, 5, "Make it.")), 5.3, [(2, 3)])
    assert draft.start_s == 2.5
    draft.add(stretch((0.5, 4, "Make it Thursday.")), 7, [(2, 3), (5, 5.5)])
    assert draft.transcript([]).utterances == (Utterance(0.5, 2, "It rained."), Utterance(3, 6.5, "Make it Thursday."))


def test_sentences_with_no_silence_between_them_are_not_parted():
    draft = Draft()
    draft.add(stretch((0.5, 2, "It rained."), (2, 5, "So, make it.")), 5.3, [(2.4, 3)])
    assert draft.start_s == 0


def test_a_sentence_too_long_to_hear_again_is_rejoined_by_its_text():
    draft = Draft()
    draft.add(stretch((0, 16, "I asked Siobhan...", "I asked Shivon...")), 16.2, [])
    draft.add(stretch((0.2, 2, "whether she would come."), (2, 3, "She will.")), 20, [])
    whole = Utterance(0, 18.2, "I asked Siobhan whether she would come.", "I asked Shivon whether she would come.")
    assert draft.utterances == [whole, Utterance(18.2, 19.2, "She will.")]


def test_a_full_stop_at_a_mere_breath_is_dropped_only_where_the_take_was_cut():
    draft = Draft()
    draft.add(stretch((0, 9, "We gave it to.")), 9.1, [])
    draft.add(stretch((0.1, 1, "Anna."), (1.2, 2, "She smiled.")), 12, [(10.1, 10.3)])
    assert texts(draft) == ["We gave it to Anna.", "She smiled."]


def test_words_once_heard_outlive_a_second_hearing_that_finds_none():
    draft = Draft()
    draft.add(stretch((0.5, 2, "Buy milk.")), 3, [])
    draft.add(stretch(), 4, [])
    assert texts(draft) == ["Buy milk."] and draft.language == "en"


def test_lost_sound_and_a_stretch_s_warnings_reach_the_transcript():
    draft = Draft()
    draft.add(stretch(), 65, [])
    draft.add(stretch((0, 1, "Um."), warnings=("Unclear at 0:01.",)), 67, [])
    draft.add(stretch(warnings=("No words for 0:02-0:05.",)), 70, [])
    transcript = draft.transcript(["Overflow at 0:09."])
    assert transcript.warnings == ("Overflow at 0:09.", "Counting from 1:05: No words for 0:02-0:05.")
    assert not transcript.whole and transcript.duration_s == 70


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=60))
def test_wherever_a_take_is_cut_each_word_is_there_once(words):
    """Word n is said from n + 0.2 s to n + 0.8 s. Then a sentence may end, a gap be noticed, and the take be cut."""
    draft = Draft()
    gaps = [(n + 0.8, n + 1.2) for n, (_, gap, _) in enumerate(words) if gap]
    for end in [n + 1 for n, (_, _, cut) in enumerate(words[:-1]) if cut] + [len(words)]:
        said, first = [], round(draft.start_s)
        for n in range(first, end):
            if words[n][0] or n == end - 1:
                text = " ".join(f"word{k}" for k in range(first, n + 1)).capitalize() + "."
                said.append((first + 0.2 - draft.start_s, n + 0.8 - draft.start_s, text))
                first = n + 1
        draft.add(stretch(*said), end, gaps)
    assert " ".join(texts(draft)).lower().replace(".", "").split() == [f"word{n}" for n in range(len(words))]
