"""Real servers on loopback: llama.cpp's and llama-cpp-python's, with a Llama model as GGUF.

TEXTFOCUS_TEST_SERVERS names the conda environment that has both.
"""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import gguf
import httpx
from safetensors.torch import load_file

from textfocus.data.hub import locate_model

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CONTEXT_TOKENS = 256
_SECONDS_TO_START = 120


def write_gguf(file, model=SMOL):
    """Writes a model of SmolLM2's kind, in float32 so that it can be compared with transformers."""
    folder = locate_model(model).folder
    config, words, chat = (
        json.loads((folder / name).read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = words["model"]["vocab"], {one["id"] for one in words["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [kinds.CONTROL if one in special else kinds.NORMAL for one in range(len(vocabulary))]
    )
    writer.add_token_merges(words["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        # llama.cpp rotates neighbouring rows of a head, where transformers rotates its two halves.
        if count := heads.get(name.split(".")[-2]):
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


def llama_server(file, context=_CONTEXT_TOKENS):
    """It ignores `echo`, and takes forced tokens."""
    settings = ["--ctx-size", context, "--threads", 1, "--jinja", "--no-warmup"]
    return _started("llama-server", "--model", file, *settings)


def llama_cpp_python(file, context=_CONTEXT_TOKENS, start=("-m", "llama_cpp.server")):
    """It gives the prompt's log-probabilities."""
    settings = ["--n_ctx", context, "--n_threads", 1, "--n_threads_batch", 1]
    return _started("python", *start, "--model", file, "--logits_all", True, *settings)


@contextmanager
def _started(program, *arguments):
    """Gives the server's URL once it answers, and ends it afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, programs = f"http://127.0.0.1:{port}/v1", Path(os.environ["TEXTFOCUS_TEST_SERVERS"], "bin")
    command = [programs / program, *map(str, [*arguments, "--host", "127.0.0.1", "--port", port])]
    variables = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _answers(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{program} did not start: {log.read().decode()[-2000:]}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/models").is_success
    return False
