const HEADER_BYTES = 44;

/** A WAV file of mono audio, from a list of `Int16Array`s. */
export function wavFile(chunks, sampleRate) {
  const bytes = chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
  const uint16 = (value) => Uint16Array.of(value);
  const uint32 = (value) => Uint32Array.of(value);
  const [pcm, channels, sampleBytes] = [1, 1, 2];
  const parts = [
    ["RIFF", uint32(HEADER_BYTES - 8 + bytes), "WAVE"],
    ["fmt ", uint32(16), uint16(pcm), uint16(channels)],
    [uint32(sampleRate), uint32(sampleRate * sampleBytes), uint16(sampleBytes), uint16(8 * sampleBytes)],
    ["data", uint32(bytes)],
    chunks,
  ];
  return new Blob(parts.flat(), { type: "audio/wav" });
}
