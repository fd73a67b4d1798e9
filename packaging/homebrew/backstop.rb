# frozen_string_literal: true

# The release workflow fills in the address and the checksum of the source.
class Backstop < Formula
  desc "Sidecar proxy with sane timeouts, retries and deduplication for LLM calls"
  homepage "@HOMEPAGE@"
  url "@URL@"
  sha256 "@SHA256@"
  license "Apache-2.0"

  depends_on "boost" => :build
  depends_on "cli11" => :build
  depends_on "cmake" => :build
  depends_on "protozero" => :build
  depends_on "fmt"
  depends_on "libnghttp2"
  depends_on "openssl@3"
  depends_on "yaml-cpp"

  uses_from_macos "sqlite"
  uses_from_macos "zlib"

  def install
    system "cmake", "-S", ".", "-B", "out", "-DCMAKE_UNITY_BUILD=ON", *std_cmake_args
    system "cmake", "--build", "out"
    system "cmake", "--install", "out"
  end

  test do
    system bin/"backstop", "check", pkgshare/"backstop.yaml"
    assert_match "all 60 answered", shell_output("#{bin}/backstop demo")
  end
end
