"""Writes a BERT embedder or cross-encoder from Hugging Face as GGUF, without torch.

python convert_encoder.py REPOSITORY OUTPUT.gguf
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Tensors = dict[str, NDArray[Any]]

# llama.cpp scores a pair as cls.output(tanh(cls(first token))), which is BERT's own head.
HEAD = {"pooler.dense": "cls", "classifier": "cls.output"}


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any], reranks: bool) -> None:
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.RANK if reranks else gguf.PoolingType.MEAN)


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}

    def spelled(token: str) -> str:
        # WordPiece marks the pieces that go on with a word, and llama.cpp those that begin one.
        if token in special:
            return token
        return token.removeprefix("##") if token.startswith("##") else f"\u2581{token}"

    tokens = sorted(ids, key=ids.__getitem__)
    kinds = [gguf.TokenType.CONTROL if it in special else gguf.TokenType.NORMAL for it in tokens]
    writer.add_tokenizer_model("bert")
    writer.add_token_list([spelled(token) for token in tokens])
    writer.add_token_types(kinds)
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_eos_token_id(ids["[SEP]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])
    writer.add_mask_token_id(ids["[MASK]"])
    # A pair is [CLS] query [SEP] document [SEP], with no second mark between the two.
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(False)


def add_weights(writer: gguf.GGUFWriter, tensors: Tensors, layers: int, reranks: bool) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    for name, tensor in tensors.items():
        part, kind = name.removeprefix("bert.").rsplit(".", 1)
        if kind == "position_ids" or (part in HEAD and not reranks):
            continue
        known = HEAD.get(part) or names.get_name(part)
        if known is None:
            sys.exit(f"llama.cpp has no name for the tensor {name}")
        writer.add_tensor(f"{known}.{kind}", tensor.astype(np.float32))


def convert(repository: str, output: Path) -> None:
    with tempfile.TemporaryDirectory(dir=output.parent) as work:
        config, tokenizer, weights = (
            Path(hf_hub_download(repository, name, local_dir=work))
            for name in ("config.json", "tokenizer.json", "model.safetensors")
        )
        shape, tensors = json.loads(config.read_bytes()), load_file(weights)
        reranks = "classifier.weight" in tensors
        unfinished = Path(work, output.name)
        writer = gguf.GGUFWriter(unfinished, "bert")
        writer.add_name(repository)
        add_shape(writer, shape, reranks)
        add_vocabulary(writer, json.loads(tokenizer.read_bytes()))
        add_weights(writer, tensors, shape["num_hidden_layers"], reranks)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.rename(output)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
