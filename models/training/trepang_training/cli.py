"""Label trunks, train Trepang's networks, and export them."""

import argparse
import sys
from functools import partial
from pathlib import Path

import cv2
import torch

from .export import export
from .label import Labelling, label
from .labels import DataError
from .mine import Mining, mine
from .networks import SIZES
from .outline import SAM
from .scenes import SCENES
from .tisc import PARTS
from .train import Recipe, train


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError(text)
    return float(text)


def width_by_height(text: str) -> tuple[int, int]:
    width, height = text.lower().split("x")
    return positive(width), positive(height)


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="trepang-training", description=__doc__)
    commands = root.add_subparsers(dest="command", required=True)
    on_data = argparse.ArgumentParser(add_help=False)
    add = on_data.add_argument
    add("data", type=Path, nargs="+", help="COCO or VGG Image Annotator .json, or Ultralytics .yaml")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="a PyTorch device")
    add("--bfloat16", action="store_true", help="faster on recent GPUs and on CPUs with AVX-512 BF16 or AMX")
    data_command = partial(
        commands.add_parser, parents=[on_data], formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = data_command("label", help="give boxed animals model-labelled trunks, with sheets to check").add_argument
    add("--out", type=Path, required=True, help="the folder for labels.json and the sheets")
    add("--split", default="train", help="which part of an Ultralytics set")
    add("--class", dest="kind", metavar="NAME", help="the class to label, if not the first")
    add("--reject", type=positive, nargs="+", default=[], metavar="N", help="pictures whose trunks look wrong")
    add("--sam", default=SAM, help="a SAM 2 model: its name on Hugging Face, or a folder")
    add = data_command("mine", help="label what fools a TISC-Net as background, to train on again").add_argument
    add("--checkpoint", type=Path, required=True, help="the TISC-Net")
    add("--out", type=Path, required=True, help="a new COCO file")
    add("--split", default="train", help="which part of an Ultralytics set")
    add(
        "--teacher",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="let an ImageNet classifier spare what may be an unlabelled sea cucumber",
    )
    add = data_command("train", help="train, or resume the run in --out").add_argument
    add("--val", type=Path, nargs="+", default=[], help="sets to score during the run")
    add("--out", type=Path, required=True, help="the run's folder")
    add("--size", choices=SIZES, default="mobile", type=str.lower, help="which network, and how large")
    add("--without", choices=PARTS, nargs="+", default=[], type=str.lower, help="parts of TISC-Net to leave out")
    add("--endpoint-weight", type=share, default=0.0, help="of TISC-Net's wing loss on the tips; the paper has 0.1")
    add("--expansion", type=positive, default=1, help="O2RNet's t: steps of feature expansion")
    add("--occludee-weight", type=share, default=0.25, help="O2RNet's λ₂; 0 leaves out the occludee branch")
    add("--scene", choices=SCENES, default="seabed", help="how colour and scale are varied")
    add("--overlaps", type=share, default=0.3, help="the share of crops in which animals are pasted over others")
    add("--made-up", type=share, default=0.0, help="the share of crops with made-up animals and clutter on the bed")
    add("--close-ups", type=Path, nargs="+", default=[], metavar="DATA", help="sets that show animals but no seabed")
    add("--input", type=width_by_height, default="640x416", help="the exported network's input")
    add("--crop", type=positive, default=224, help="the side of a training crop")
    add("--steps", type=positive, default=20000, help="batches to train on")
    add("--batch", type=positive, default=24, help="crops in a batch")
    add("--rate", type=float, default=1e-3, help="the peak learning rate")
    add("--validate-every", type=positive, default=1000, help="steps between scores")
    add("--workers", type=int, default=1, help="processes that prepare crops")
    add("--seed", type=int, default=0, help="fixes the crops and the first weights")
    add(
        "--pretrained",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="ImageNet weights, where the backbone has them",
    )
    add("--start-from", type=Path, help="a checkpoint to fine-tune")
    add = commands.add_parser("export", help="write ONNX and check it against PyTorch").add_argument
    add("checkpoint", type=Path)
    add("out", type=Path)
    add("--input", type=width_by_height, help="WIDTHxHEIGHT, if not the one trained for")
    add("--proposals", type=positive, default=96, help="the boxes that O2RNet examines in every picture")
    add("--int8", type=Path, nargs="+", default=[], metavar="DATA", help="quantise, with ranges from this set")
    add("--half", action="store_true", help="store the weights in half precision, which halves the file")
    return root


def main(argv: list[str] | None = None) -> None:
    arguments = vars(parser().parse_args(argv))
    cv2.setNumThreads(0)  # Its pool would only fight PyTorch's.
    try:
        command = arguments.pop("command")
        if command == "label":
            outcomes = label(Labelling(**arguments))
            print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()) or "nothing to label")
            print(f"wrote {arguments['out'] / 'labels.json'}; check the sheets beside it")
        elif command == "mine":
            added, spared = mine(Mining(**arguments))
            print(f"wrote {arguments['out']}, with {added} more model-labelled background boxes; {spared} were spared")
        elif command == "train":
            train(Recipe(**arguments))
        else:
            difference = export(arguments.pop("checkpoint"), size=arguments.pop("input"), **arguments)
            before = ", before it was quantised," if arguments["int8"] else ""
            print(f"wrote {arguments['out']}; it agreed with PyTorch{before} within {difference:.4f} px")
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")
