"""Kokoro-82M: StyleTTS 2 (Li et al., 2023) without diffusion, on misaki's and espeak's phonemes."""

from evenvox.engine.models import Family

FAMILY = Family(
    f"{__name__}.store:prepare", f"{__name__}.card:KokoroCard", voices=f"{__name__}.voice_files:given_voices"
)
