#include "iceberg/compression.h"

#define ZLIB_CONST
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>

#include "base/error.h"

namespace reble {
namespace {

// Far above any real metadata file or Avro block; a damaged length must not exhaust memory.
constexpr size_t kMaxOutput = size_t{1} << 30;

[[noreturn]] void damaged() { throw Error("its compressed data is damaged or cut short"); }

void grow(std::string& output, size_t input_size) {
  if (output.size() >= kMaxOutput) throw Error("it unpacks to more than 1 GiB");
  output.resize(std::min(kMaxOutput, std::max(output.size() * 2, (input_size * 8) + 256)));
}

std::string inflate_with(std::string_view bytes, int window_bits) {
  z_stream stream{};
  if (inflateInit2(&stream, window_bits) != Z_OK) damaged();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string output;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.total_out == output.size()) grow(output, bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(output.data() + stream.total_out);
    stream.avail_out = static_cast<uInt>(output.size() - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) damaged();
  }
  output.resize(stream.total_out);
  return output;
}

}  // namespace

std::string gunzip(std::string_view bytes) { return inflate_with(bytes, MAX_WBITS + 16); }

std::string inflate_raw(std::string_view bytes) { return inflate_with(bytes, -MAX_WBITS); }

std::string deflate_raw(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw Error("out of memory while compressing a manifest");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw Error("cannot compress a manifest");
  output.resize(stream.total_out);
  return output;
}

std::string unsnappy(std::string_view bytes) {
  std::string output;
  // Validating first keeps a damaged length from being allocated.
  if (!snappy::IsValidCompressedBuffer(bytes.data(), bytes.size()) ||
      !snappy::Uncompress(bytes.data(), bytes.size(), &output)) {
    damaged();
  }
  return output;
}

std::string unzstd(std::string_view bytes) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  std::string output;
  size_t written = 0;
  for (size_t pending = 1; pending != 0 || input.pos < input.size;) {
    if (written == output.size()) grow(output, bytes.size());
    ZSTD_outBuffer space{output.data(), output.size(), written};
    pending = ZSTD_decompressStream(context.get(), &space, &input);
    written = space.pos;
    const bool starved = pending != 0 && input.pos == input.size && written < output.size();
    if (ZSTD_isError(pending) != 0 || starved) damaged();
  }
  output.resize(written);
  return output;
}

uint32_t crc32_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t big_endian_32(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4)) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

}  // namespace reble
