"""ChatTTS: a Llama decoder that writes audio codes, and a vocoder that reads its hidden states."""

from evenvox.engine.models import Family
from evenvox.engine.models.chattts.options import ChatTtsOptions

FAMILY = Family(
    f"{__name__}.store:prepare",
    f"{__name__}.card:ChatTtsCard",
    ChatTtsOptions,
    quantises=True,
    voices=f"{__name__}.voice_files:read_voices",
    # These leave the hidden states, which the vocoder reads, with more error than FP8 weights do.
    wrecked_by=("k8v4 cache", "int4 weights"),
)
