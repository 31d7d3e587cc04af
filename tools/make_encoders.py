"""Writes tests/models/whisper and wav2vec2*: tiny random encoders, and their outputs in `transformers`."""

import json

import numpy as np
import torch
import transformers
from safetensors.torch import save_file

from graphs import MODELS, Floats, test_audio

SAMPLES = 24_000


def write(
    name: str, model: transformers.PreTrainedModel, inputs: Floats, prefix: str, stored: torch.dtype
) -> None:
    for parameter in model.parameters():
        parameter.data = (parameter.data + 0.2 * torch.randn_like(parameter)).to(stored).float()
    tensors = {prefix + key: value.to(stored).contiguous() for key, value in model.state_dict().items()}
    if name == "wav2vec2":
        # The published checkpoint uses these older names.
        for old, new in [
            ("parametrizations.weight.original0", "weight_g"),
            ("parametrizations.weight.original1", "weight_v"),
        ]:
            tensors = {key.replace(old, new): value for key, value in tensors.items()}
    folder = MODELS / name
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(model.config.to_dict()) + "\n")
    with torch.no_grad():
        output = model.eval()(torch.from_numpy(inputs), output_hidden_states=True)
    layers = [*output.hidden_states[:-1], output.last_hidden_state]
    np.savez(
        folder / "expected.npz", layers=np.stack([layer[0, : SAMPLES // 320].numpy() for layer in layers])
    )


def main() -> None:
    torch.manual_seed(1)
    audio = test_audio(SAMPLES)
    whisper = transformers.WhisperConfig(
        d_model=12,
        encoder_layers=2,
        encoder_attention_heads=3,
        encoder_ffn_dim=20,
        max_source_positions=100,
        decoder_layers=1,
        decoder_attention_heads=1,
        decoder_ffn_dim=4,
    )
    bands = transformers.WhisperFeatureExtractor(chunk_length=2)(
        audio, sampling_rate=16000, return_tensors="np"
    )
    write(
        "whisper",
        transformers.WhisperModel(whisper).encoder,
        bands.input_features,
        "model.encoder.",
        torch.float32,
    )

    normalised = transformers.Wav2Vec2FeatureExtractor()(
        audio, sampling_rate=16000, return_tensors="np"
    ).input_values
    for name, large, stored in [("wav2vec2", False, torch.float32), ("wav2vec2_large", True, torch.float16)]:
        config = transformers.Wav2Vec2Config(
            hidden_size=12,
            num_hidden_layers=2,
            num_attention_heads=3,
            intermediate_size=20,
            conv_dim=[6] * 7,
            num_conv_pos_embeddings=16,
            num_conv_pos_embedding_groups=2,
            feat_extract_norm="layer" if large else "group",
            do_stable_layer_norm=large,
            conv_bias=large,
        )
        write(name, transformers.Wav2Vec2Model(config), normalised, "" if large else "wav2vec2.", stored)


if __name__ == "__main__":
    main()
