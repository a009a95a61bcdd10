"""The paper's two baselines. Both are shap's own code, on our batched classifier."""

import copy
from collections.abc import Sequence

import numpy as np
import shap

from textfocus.core.errors import TextFocusError
from textfocus.core.seeding import global_numpy_seed
from textfocus.core.settings import Output
from textfocus.explanations.explanation import Explanation, assemble
from textfocus.methods.games import TokenGame
from textfocus.models.classifier import Classifier
from textfocus.parsing.levels import Hierarchy, group_of_word
from textfocus.parsing.tree import Node
from textfocus.shapley.game import Estimate
from textfocus.shapley.options import default_kernel_samples

# shap's default of 5 would leave the model's batches nearly empty, and flatter us.
_PARTITION_BATCH = 32


def kernel_shap(game: TokenGame, grouping: np.ndarray, samples: int, seed: int) -> np.ndarray:
    """Groups × classes, by `shap.KernelExplainer`. With 0 samples it takes its own default."""
    groups, backgrounds = int(grouping.max()) + 1, len(game.replacements)

    def outputs(sources: np.ndarray) -> np.ndarray:
        """A feature is 0 for the text's own tokens, and b for those of background text b."""
        background = (sources.max(axis=1).astype(int) - 1).clip(min=0)
        order = np.argsort(background, kind="stable")
        results = [
            game.outputs((sources[background == b] == 0)[:, grouping], game.replacements[b])
            for b in np.unique(background)
        ]
        return np.concatenate(results)[np.argsort(order)]

    data = np.arange(1.0, backgrounds + 1)[:, None].repeat(groups, axis=1)
    # With fewer samples than twice the groups, its regression has no unique solution.
    samples = max(samples, 2 * groups + 2) if samples else default_kernel_samples(groups)
    with global_numpy_seed(seed):
        explainer = shap.KernelExplainer(outputs, data)
        values = explainer.shap_values(
            np.zeros(groups), nsamples=samples, l1_reg=False, silent=True
        )
    return np.reshape(values, (groups, -1))


def additive_kernel_shap(
    classifier: Classifier,
    text: str,
    trees: Sequence[Node],
    background: Sequence[str],
    *,
    samples: int = 0,
    output: Output = "logit",
    seed: int = 0,
) -> Explanation:
    """KernelSHAP on words, with a background set, summed up the parse."""
    token_ids, offsets = classifier.tokens.encode([text])[0]
    hierarchy = Hierarchy.build(trees, offsets)
    game = TokenGame(classifier, token_ids, hierarchy.word_of_token, output, background)
    values = kernel_shap(game, np.arange(len(hierarchy.words)), samples, seed)
    full = classifier.outputs([classifier.tokens.frame.wrap(token_ids)], output)[0]
    facts = (classifier.classes, output, game.model_calls)
    return _summed_up("Additive KernelSHAP", text, hierarchy, values, full, *facts)


def partition_shap(game: TokenGame, texts: Sequence[Sequence[str]], calls: int) -> np.ndarray:
    """Words × classes for several texts' words in one game, by `shap.PartitionExplainer`."""
    merges = _joined_clusterings(texts)
    whole = np.ones((1, len(merges) + 1))
    masker = shap.maskers.Partition(0 * whole, clustering=merges)
    explainer = shap.PartitionExplainer(
        lambda rows: game.outputs(rows > 0, game.replacements[0]), masker
    )
    return explainer(whole, max_evals=calls, batch_size=_PARTITION_BATCH, silent=True).values[0]


def _joined_clusterings(texts: Sequence[Sequence[str]]) -> np.ndarray:
    """A linkage matrix: the text masker's tree of each text, and above those a balanced one."""
    sizes = [1] * sum(map(len, texts))
    words, merges = iter(range(len(sizes))), []

    def merge(left: int, right: int) -> int:
        sizes.append(sizes[left] + sizes[right])
        merges.append([left, right, sizes[-1], sizes[-1]])
        return len(sizes) - 1

    roots = []
    for text in texts:
        nodes = [next(words) for _ in text]
        if len(text) > 1:
            lines = "\n".join(" ".join(word.split()) for word in text)
            for left, right in shap.maskers.Text("\n").clustering(lines)[:, :2].astype(int):
                nodes.append(merge(nodes[left], nodes[right]))
        roots.append(nodes[-1])
    while len(roots) > 1:
        roots.append(merge(roots.pop(0), roots.pop(0)))
    return np.array(merges, dtype=float).reshape(-1, 4)


class PartitionShap:
    """shap's Partition explainer with its text masker. Its levels are the masker's binary tree."""

    def __init__(self, classifier: Classifier, calls: int = 500, output: Output = "logit"):
        self._classifier, self._calls, self._output = classifier, calls, output
        tokenizer = copy.deepcopy(classifier.tokenizer)
        tokenizer.split_special_tokens = True
        self._masker = shap.maskers.Text(tokenizer, output_type="token_ids")
        self._masker.mask_token_id = classifier.tokens.special_id("mask")
        self._masker.fixed_background = False

    def explain(self, text: str) -> Explanation:
        classifier, calls = self._classifier, []
        token_ids, offsets = classifier.tokens.encode([text])[0]
        if not len(token_ids):
            raise TextFocusError("the text has no words that the model reads. Give another text.")

        def outputs(sequences: np.ndarray) -> np.ndarray:
            calls.append(len(sequences))
            return classifier.outputs(list(sequences), self._output)

        first = len(classifier.tokens.frame.prefix)
        if len(token_ids) == 1:  # too short for shap to cluster
            masked = np.array([self._masker.mask_token_id])
            ends = outputs(np.stack([classifier.tokens.frame.wrap(i) for i in (token_ids, masked)]))
            values, full, merges = ends[:1] - ends[1:], ends[0], np.empty((0, 2))
        else:
            result = shap.PartitionExplainer(outputs, self._masker)(
                [text], max_evals=self._calls, batch_size=_PARTITION_BATCH, silent=True
            )
            values = result.values[0]
            full, merges = result.base_values[0] + values.sum(0), self._masker.clustering(text)
        hierarchy = Hierarchy.build([_token_tree(offsets, first, merges)], offsets)
        by_word = np.zeros((len(hierarchy.words), len(full)))
        # shap can leave a share on the special tokens, which it never masks: it goes next door.
        skipped = first if len(token_ids) > 1 else 0
        owners = (np.arange(len(values)) - skipped).clip(0, len(token_ids) - 1)
        np.add.at(by_word, hierarchy.word_of_token[owners], values)
        facts = (classifier.classes, self._output, sum(calls))
        return _summed_up("PartitionSHAP", text, hierarchy, by_word, full, *facts)


def _token_tree(offsets: np.ndarray, first: int, merges: np.ndarray) -> Node:
    """The masker's clustering, without special tokens and tokens that have no new characters."""
    nodes: list[Node | None] = [None] * max(len(merges) + 1, first + len(offsets))
    covered = 0
    for index, (start, end) in enumerate(offsets.tolist(), start=first):
        if end > max(start, covered):
            nodes[index], covered = Node("", max(start, covered), end), end
    for pair in merges[:, :2].astype(int):
        parts = sorted(filter(None, (nodes[index] for index in pair)), key=lambda node: node.start)
        nodes.append(Node("", parts[0].start, parts[-1].end, tuple(parts)) if parts else None)
    return next(filter(None, reversed(nodes)))


def _summed_up(
    explainer: str,
    text: str,
    hierarchy: Hierarchy,
    word_values: np.ndarray,
    full: np.ndarray,
    classes: list[str],
    output: str,
    model_calls: int,
) -> Explanation:
    levels, estimates = hierarchy.levels(), []
    for level in levels:
        values = np.zeros((len(level), len(classes)))
        np.add.at(values, group_of_word(level), word_values)
        estimates.append(Estimate(values, np.zeros_like(values)))  # shap gives no errors
    return assemble(
        explainer,
        text,
        hierarchy,
        levels,
        estimates,
        ends=np.stack([full, full - word_values.sum(0)]),
        classes=classes,
        output_kind=output,
        model_calls=model_calls,
    )
