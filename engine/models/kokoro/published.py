"""The published model and its voices."""

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
DEFAULT_VOICE = "af_heart"

# misaki is the phonemizer that Kokoro learnt its English from. Only the dictionaries in its wheel are read.
MISAKI_WHEEL = "misaki-0.9.4-py3-none-any.whl"
MISAKI_SHA256 = "90e2eeb169786c014c429e5058d2ea6bcd02d651f2a24450ba6c9ffc0f8da15a"
MISAKI_URL = (
    "https://files.pythonhosted.org/packages/82/ec/0ee4110ddb54278b8f21c40a140370ae8f687036c4edf578316602697c56/"
    + MISAKI_WHEEL
)

LEVELS_DB = {
    "af_alloy": -23.9, "af_aoede": -20.6, "af_bella": -25.1, "af_heart": -25.8, "af_jessica": -24.4, "af_kore": -21.7,
    "af_nicole": -25.3, "af_nova": -29.5, "af_river": -24.0, "af_sarah": -23.3, "af_sky": -26.5, "am_adam": -21.1,
    "am_echo": -24.9, "am_eric": -23.6, "am_fenrir": -22.2, "am_liam": -24.3, "am_michael": -27.0, "am_onyx": -23.7,
    "am_puck": -21.2, "am_santa": -25.0, "bf_alice": -23.1, "bf_emma": -23.0, "bf_isabella": -20.8, "bf_lily": -23.8,
    "bm_daniel": -24.0, "bm_fable": -26.4, "bm_george": -24.1, "bm_lewis": -26.3, "ef_dora": -26.2, "em_alex": -25.8,
    "em_santa": -25.5, "ff_siwis": -22.3, "hf_alpha": -18.5, "hf_beta": -19.7, "hm_omega": -19.2, "hm_psi": -20.8,
    "if_sara": -16.9, "im_nicola": -22.1, "pf_dora": -26.0, "pm_alex": -26.0, "pm_santa": -25.9,
    "jf_alpha": -22.0, "jf_gongitsune": -24.1, "jf_nezumi": -23.6, "jf_tebukuro": -23.7, "jm_kumo": -22.8,
    "zf_xiaobei": -23.5, "zf_xiaoni": -21.5, "zf_xiaoxiao": -19.3, "zf_xiaoyi": -21.9, "zm_yunjian": -23.8,
    "zm_yunxi": -23.6, "zm_yunxia": -22.4, "zm_yunyang": -25.7,
}  # fmt: skip
"""Each voice's RMS level in dBFS before any gain, over one trimmed sentence in its language."""
