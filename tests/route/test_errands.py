from route import Decision, Memo, Piece, Route, Said, one_item_each

JOURNAL, STATE, DISCARD = Route
TASK = "I need to clear the gutter.", Decision(STATE, "test", pieces=(Piece(),))


def more(text):
    return text, Decision(STATE, "test", repeats="u0")


def joined(*lines):
    memo = Memo(tuple(Said(f"u{n}", text) for n, (text, _) in enumerate(lines)))
    return [
        (next(iter(one.closes), one.repeats), one.leans)
        for one in one_item_each(memo, [decision for _, decision in lines])
    ]


def test_the_sentence_that_goes_on_about_a_task_takes_over_its_item():
    filler, done = ("Um.", Decision(DISCARD, "test")), ("Done it.", Decision(JOURNAL, "test", closes=("u0",)))
    assert joined(TASK, filler, more("Saturday would be best."), more("Before it rains."), done) == [
        ("u2", False),
        (None, False),
        (None, True),
        ("u2", False),
        ("u2", False),
    ]


def test_saying_a_task_again_or_at_length_or_later_leaves_its_item_as_it_is():
    aside = "What a sky.", Decision(JOURNAL, "test")
    assert joined(TASK, more("Yeah, I really need to clear that gutter.")) == [(None, False), ("u0", False)]
    assert joined(TASK, more("On Saturday, " + "and so on " * 20)) == [(None, False), ("u0", False)]
    assert joined(TASK, aside, more("Saturday would be best.")) == [(None, False), (None, False), ("u0", False)]


def test_an_item_that_already_holds_two_sentences_takes_no_third():
    leaning = "I should fix that.", Decision(STATE, "test", leans=True, pieces=(Piece(),))
    assert joined(leaning, more("Saturday would be best.")) == [(None, True), ("u0", False)]


def test_a_sentence_that_leans_on_a_task_joins_it_unless_it_is_a_task_of_its_own():
    def leaning(text):
        return text, Decision(STATE, "test", leans=True, pieces=(Piece(),))

    assert joined(TASK, leaning("It's due on the ninth.")) == [("u1", False), (None, True)]
    assert joined(TASK, leaning("I should do that by Friday.")) == [("u1", False), (None, True)]
    assert joined(TASK, leaning("I have to tell Raj about it.")) == [(None, False), (None, False)]
