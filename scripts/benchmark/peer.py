"""faster-whisper as its README uses it, file by file, printing what `ramble log --json` would of each file."""

import argparse
import json
from pathlib import Path

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["batched", "sequential"])
    parser.add_argument("model", help="a CTranslate2 folder")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--device", required=True)
    parser.add_argument("--compute-type", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--language", default="auto")
    args = parser.parse_args()

    model = WhisperModel(args.model, args.device, compute_type=args.compute_type, cpu_threads=args.threads)
    options = {"language": None if args.language == "auto" else args.language, "vad_filter": True}
    if args.mode == "batched":
        model, options["batch_size"] = BatchedInferencePipeline(model), 16
    for path in args.files:
        segments, _ = model.transcribe(str(path), **options)
        print(json.dumps({"source": path.name, "text": "".join(segment.text for segment in segments)}))


if __name__ == "__main__":
    main()
