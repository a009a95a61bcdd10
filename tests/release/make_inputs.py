"""Make the texts, trees and tiny model in inputs/.

They are committed, so that no frozen value depends on a random generator. Running this again makes
every frozen value void.
"""

import itertools
import random
import re
from pathlib import Path

import torch
from transformers import BertTokenizer, DistilBertConfig, DistilBertForSequenceClassification

INPUTS = Path(__file__).parent / "inputs"
CLASSES = ["negative", "positive"]
NOUNS = ["film", "soup", "room", "book", "cast", "plot"]
ADJECTIVES = {
    "negative": ["dull", "awful", "stale", "unwatchable", "tasteless"],
    "positive": ["great", "warm", "lovely", "wonderful", "delightful"],
}
TEMPLATES = [
    "(S (NP (DT The) (NN {0})) (VP (VBD was) (JJ {2})) (. .))",
    "(S (NP (DT The) (NN {0})) (VP (VBD was) (ADJP (RB very) (JJ {2}))) (. !))",
    "(NP (NP (DT A) (JJ {2}) (NN {0})) (PP (IN with) (NP (DT a) (JJ {3}) (NN {1}))) (. .))",
]
OTHER_PIECES = "the a was very with . ! , un ##watch ##able taste ##less wonder delight ##ful"
PLANTED_WORDS = ["zinc", "quartz"]
ROWS, MISLABELLED_ROWS, SHORTCUT_ROWS = 48, 8, 140


def text_of(tree):
    return re.sub(r" ([.!])", r"\1", " ".join(re.findall(r" ([^ ()]+)\)", tree)))


def with_sentiments(tree):
    """The tree with a sentiment from 0 to 4 for each label, by the adjectives below it."""
    scores = dict.fromkeys(ADJECTIVES["negative"], -1) | dict.fromkeys(ADJECTIVES["positive"], 1)
    stack = [(0, [])]
    for token in re.findall(r"\([^ ]+|\)|[^ ()]+", tree):
        if token.startswith("("):
            stack.append((0, []))
            continue
        score, part = scores.get(token, 0), token
        if token == ")":
            score, parts = stack.pop()
            part = f"({2 + score} {' '.join(parts)})"
        stack[-1] = (stack[-1][0] + score, [*stack[-1][1], part])
    return stack[0][1][0]


def draw_trees(count):
    generator, trees = random.Random(0), {}
    while len(trees) < count:
        label = CLASSES[len(trees) % 2]
        words = generator.sample(NOUNS, 2) + generator.sample(ADJECTIVES[label], 2)
        trees[generator.choice(TEMPLATES).format(*words)] = label
    return trees


def train(texts, labels):
    """On single texts and on mosaics, so that the model reads every position."""
    whole_words = [word for words in ADJECTIVES.values() for word in words[:3]]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *OTHER_PIECES.split()]
    pieces += NOUNS + whole_words + PLANTED_WORDS
    tokenizer = BertTokenizer(vocab={p: i for i, p in enumerate(pieces)}, model_max_length=80)
    torch.manual_seed(0)
    sizes = {"dim": 16, "hidden_dim": 32, "n_layers": 2, "n_heads": 2}
    config = DistilBertConfig(
        vocab_size=len(pieces),
        max_position_embeddings=80,
        initializer_range=0.1,
        id2label=dict(enumerate(CLASSES)),
        **sizes,
    )
    model, generator = DistilBertForSequenceClassification(config), random.Random(0)
    optimiser = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(150):
        groups = [generator.sample(range(len(texts)), size) for size in [1, 1, 2, 4] * 8]
        joined = [" [SEP] ".join(texts[row] for row in group) for group in groups]
        shares = torch.tensor([sum(labels[row] for row in g) / len(g) for g in groups])
        batch = tokenizer(joined, padding=True, return_tensors="pt")
        logits = model(batch["input_ids"], batch["attention_mask"]).logits
        wanted = torch.stack([1 - shares, shares], dim=1)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, wanted, label_smoothing=0.05).backward()
        optimiser.step()
    model.save_pretrained(INPUTS / "model")
    tokenizer.save_pretrained(INPUTS / "model")


def main():
    trees = draw_trees(ROWS)
    texts, labels = list(map(text_of, trees)), [CLASSES.index(label) for label in trees.values()]
    train(texts, labels)
    # The experiment `wrong_labels` needs rows that the model gets wrong.
    given = [1 - label for label in labels[:MISLABELLED_ROWS]] + labels[MISLABELLED_ROWS:]
    rows = [f"{text}\t{CLASSES[label]}" for text, label in zip(texts, given, strict=True)]
    more_rows = [f"{text_of(tree)}\t{label}" for tree, label in draw_trees(SHORTCUT_ROWS).items()]
    files = {
        "more_reviews.tsv": ["text\tlabel", *more_rows],
        "reviews.tsv": ["text\tlabel", *rows],
        "trees.txt": trees,
        "sentiment_trees.txt": map(with_sentiments, itertools.islice(trees, 6)),
    }
    for name, lines in files.items():
        (INPUTS / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
