"""OWL-ViT and SigLIP with small random weights, saved as on the Hugging Face Hub."""

import io
import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import sentencepiece

from ring_export import detector

IMAGE_SIZE_PX, CROP_SIZE_PX, TEXT_LENGTH = 128, 32, 24
TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def write_tiny_models(directory):
    import torch
    import transformers

    torch.manual_seed(0)
    characters = [chr(code) for code in range(33, 324)]  # includes the 256 that byte-level BPE uses
    tokens = [
        *characters,
        *(f"{character}</w>" for character in characters),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    owl_text = TOWER | {
        "vocab_size": len(tokens),
        "max_position_embeddings": 32,
        "bos_token_id": 0,
        "eos_token_id": 2,
    }
    owl = transformers.OwlViTForObjectDetection(
        transformers.OwlViTConfig(
            text_config=owl_text, vision_config=TOWER | {"image_size": IMAGE_SIZE_PX}, projection_dim=32
        )
    )
    siglip_text = TOWER | {
        "vocab_size": 100,
        "max_position_embeddings": TEXT_LENGTH,
        "bos_token_id": 2,
        "eos_token_id": 1,
    }
    siglip = transformers.SiglipModel(
        transformers.SiglipConfig(text_config=siglip_text, vision_config=TOWER | {"image_size": CROP_SIZE_PX})
    )
    for model, name in ((owl, "owl"), (siglip, "siglip")):
        with torch.no_grad():
            for parameter_name, parameter in model.named_parameters():
                is_gain = "norm" in parameter_name and parameter_name.endswith("weight")
                parameter.normal_(mean=float(is_gain), std=0.15)
        model.eval().save_pretrained(directory / name)
    (directory / "owl/vocab.json").write_text(
        json.dumps({token: index for index, token in enumerate(tokens)})
    )
    (directory / "owl/merges.txt").write_text("#version: 0.2\n")
    tokenizer = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"a photo of {entry.synonyms[0]}" for entry in detector.read_classes()),
        model_writer=tokenizer,
        vocab_size=100,
        **{"pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3, "minloglevel": 2, "num_threads": 1},
    )
    (directory / "siglip/tokenizer.model").write_bytes(tokenizer.getvalue())
    return SimpleNamespace(owl=owl, siglip=siglip, directory=directory)


@contextmanager
def use_tiny_models(models):
    """Makes the export read `models`, and download nothing."""
    names = {detector.PROPOSAL_REPOSITORY: "owl", detector.CLASSIFIER_REPOSITORY: "siglip"}
    overrides = {
        "PROPOSAL": {"long_side_px": IMAGE_SIZE_PX, "min_score": -100.0},
        "CLASSIFIER": {"crop_size_px": CROP_SIZE_PX, "text_length": TEXT_LENGTH},
        "CALIBRATION": {"weights": (0.1, 0.1), "bias": 3.0, "threshold": 0.01},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(detector, "download_model", lambda repository: models.directory / names[repository])
        for name, values in overrides.items():
            patch.setattr(detector, name, getattr(detector, name).model_copy(update=values))
        yield
