from textfocus.report.outcome import few_texts


def mosaics(count, smallest_class):
    """Two texts of a class that may be small, and two that are always new."""
    return [
        [2 * k % smallest_class, (2 * k + 1) % smallest_class, -2 * k - 1, -2 * k - 2]
        for k in range(count)
    ]


def test_a_class_of_three_rows_is_remarked():
    assert few_texts(mosaics(50, 3)).startswith("Only 3 texts make up half of every mosaic,")


def test_texts_that_are_many_or_not_repeated_are_not():
    assert few_texts(mosaics(50, 40)) is None
    assert few_texts(mosaics(4, 100)) is None
