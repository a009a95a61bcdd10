from textfocus.report.examples import colour_mosaic


def test_tokens_that_share_a_character_are_shown_once():
    mosaic = {
        "text": "a 😀",
        "classes": [1],
        "segments": [0, 0, 0],
        "starts": [0, 2, 2],
        "ends": [1, 3, 3],
    }
    [sentence] = colour_mosaic(mosaic, 1, [-1.0, 0.5, 1.5], ["bad", "good"])
    assert [piece for piece in sentence.pieces if piece.text] == [
        ("a", -1, -0.5),
        (" ", None, 0),
        ("😀", 2, 1),
    ]
