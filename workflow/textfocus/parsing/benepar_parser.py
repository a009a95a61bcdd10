"""The Berkeley Neural Parser (Kitaev, Cao and Klein 2019). Run this module to get its model."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textfocus.core.errors import TextFocusError
from textfocus.parsing.benepar_download import fetch_model
from textfocus.text.tree import Bracket, Node

if TYPE_CHECKING:
    from textfocus.parsing.segmenter import ParserInput

_MODEL = "benepar_en3"
# The chart takes memory in the square of a sentence's length, and time in its cube.
_MAX_WORDS = 150
_MAX_WORD_LENGTH = 40
_MAX_SUBWORDS = 512
_SPECIAL_TOKENS = 3
_CUT_PREFERENCE = {";": 3, ":": 2, "--": 2, "...": 2, ",": 1}


def download(folder: Path | None = None, index_url: str | None = None) -> None:
    """Download benepar_en3 to `folder`, by default where benepar looks for it."""
    _require_benepar()
    import nltk.data
    from benepar.integrations.downloader import BENEPAR_SERVER_INDEX

    folder = folder or Path(nltk.data.path[0], "models", _MODEL)
    fetch_model(_MODEL, index_url or BENEPAR_SERVER_INDEX, folder)


class BeneparParser:
    def __init__(self, folder: Path | None = None) -> None:
        """Load the model in `folder`, or by default benepar_en3 from where `download` puts it."""
        _require_benepar()
        from textfocus.parsing.benepar_model import load_network
        from textfocus.parsing.segmenter import Segmenter

        folder = folder or _installed_model()
        self.name = f"benepar ({folder.resolve().name})"
        self.language: str | None = "English"  # that of the rules for words and sentences
        self._network = load_network(folder)
        self._tokenizer = self._network.retokenizer.tokenizer
        self._max_subwords = min(self._tokenizer.model_max_length, _MAX_SUBWORDS) - _SPECIAL_TOKENS
        self._segmenter = Segmenter()

    def parse(self, text: str) -> list[Node]:
        return [self._parse_sentence(sentence) for sentence in self._segmenter.split(text)]

    def _parse_sentence(self, sentence: "ParserInput") -> Node:
        forms, sizes = zip(*(self._readable(word.form) for word in sentence.words), strict=True)
        tags: list[str] = []
        phrases: list[Bracket] = []
        for piece in _pieces(forms, sizes, self._max_subwords):
            output = self._run(list(forms[piece]), sentence.spaces()[piece])
            tags += self._tags(output, len(forms[piece]))
            phrases += self._phrases(output, piece.start)
        return sentence.tree(tags, phrases)

    def _readable(self, form: str) -> tuple[str, int]:
        """Return the word as benepar can read it, with at least one subword, and their count."""
        form = form[:_MAX_WORD_LENGTH]
        subwords = self._tokenizer.tokenize(form)
        if not "".join(subwords).strip("▁"):  # SentencePiece's mark for a space
            form, subwords = "*", self._tokenizer.tokenize("*")
        return form, len(subwords)

    def _run(self, forms: list[str], spaces: list[bool]) -> Any:
        import torch
        from benepar import InputSentence
        from benepar.ptb_unescape import guess_space_after

        # The models were trained on running text, so pre-tokenised text is closed up again.
        spaces = [
            real and usual for real, usual in zip(spaces, guess_space_after(forms), strict=True)
        ]
        closed_up = "".join(form + " " * space for form, space in zip(forms, spaces, strict=True))
        if len(self._tokenizer.tokenize(closed_up)) > self._max_subwords:
            spaces = [True] * len(forms)  # The spacing that the subwords were counted with.
        # benepar decodes by differentiating, which a caller's inference mode would forbid.
        with torch.inference_mode(False):
            sentence = InputSentence(words=forms, space_after=spaces)
            return self._network.parse([sentence], return_compressed=True)[0]

    def _tags(self, output: Any, count: int) -> list[str]:
        if output.tags is None:
            return ["X"] * count
        return [self._network.tag_from_index[index] for index in output.tags]

    def _phrases(self, output: Any, offset: int) -> Iterator[Bracket]:
        for start, end, index in zip(output.starts, output.ends, output.labels, strict=True):
            unary_chain = self._network.decoder.label_from_index[index].split("::")
            for label in filter(None, reversed(unary_chain)):
                yield Bracket(label, offset + int(start), offset + int(end) - 1)


def _pieces(forms: tuple[str, ...], sizes: tuple[int, ...], max_subwords: int) -> Iterator[slice]:
    """Halve a sentence, at punctuation where it can, until the network can take each piece."""
    pending = [slice(0, len(forms))]
    while pending:
        piece = pending.pop()
        count = piece.stop - piece.start
        if count == 1 or (count <= _MAX_WORDS and sum(sizes[piece]) <= max_subwords):
            yield piece
            continue
        middle, reach = piece.start + count // 2, count // 4
        cut = max(
            range(middle - reach, middle + reach + 1),
            key=lambda cut: (_CUT_PREFERENCE.get(forms[cut - 1], 0), -abs(cut - middle)),
        )
        pending += [slice(cut, piece.stop), slice(piece.start, cut)]


def _require_benepar() -> None:
    if find_spec("benepar") is None:
        raise TextFocusError("benepar is not installed. Run: pip install benepar==0.2.0")


def _installed_model() -> Path:
    import nltk.data

    for root in nltk.data.path:
        if (folder := Path(root) / "models" / _MODEL).is_dir():
            return folder
    raise TextFocusError(
        f"benepar's model {_MODEL} is not installed. "
        "Run: python -m textfocus.parsing.benepar_parser"
    )


if __name__ == "__main__":
    try:
        download()
    except TextFocusError as error:
        raise SystemExit(f"error: {error}") from None
