"""Writes a GGUF model of random weights that babbles for ever: python tiny_model.py FILE. It needs the gguf package."""

import string
import sys

import gguf
import numpy as np

WIDTH, HEADS, LAYERS = 256, 4, 4
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
WORDS = [f"\u2581{letter}" for letter in string.ascii_lowercase]
TOKENS = SPECIAL + BYTES + WORDS
random = np.random.default_rng(1)


def weights(*shape: int) -> np.ndarray:
    return random.normal(0, 0.05, shape).astype(np.float32)


model = gguf.GGUFWriter(sys.argv[1], "llama")
model.add_context_length(4096)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(WIDTH)
model.add_block_count(LAYERS)
model.add_head_count(HEADS)
model.add_layer_norm_rms_eps(1e-5)
model.add_tokenizer_model("llama")
model.add_token_list(TOKENS)
model.add_token_scores([0.0] * len(TOKENS))
kinds = gguf.TokenType
model.add_token_types(
    [kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL] + [kinds.BYTE] * len(BYTES) + [kinds.NORMAL] * len(WORDS)
)

output = weights(len(TOKENS), WIDTH)
output[: -len(WORDS)] = 0  # so that the likeliest token is always a word
model.add_tensor("output.weight", output)
model.add_tensor("token_embd.weight", weights(len(TOKENS), WIDTH))
model.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
for layer in range(LAYERS):
    for name in ("attn_norm", "ffn_norm"):
        model.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        model.add_tensor(f"blk.{layer}.{name}.weight", weights(WIDTH, WIDTH))

model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
