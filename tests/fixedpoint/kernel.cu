// Every part of Fixed in a kernel. The system tests compile it for sm_90.
#include <innet/fixedpoint/fixed.hpp>

using innet::Q3_13;
using Limits = std::numeric_limits<Q3_13>;

__global__ void use_fixed(const float* in, double* out) {
  __shared__ Q3_13 values[32];
  values[threadIdx.x] = Q3_13::saturate(in[threadIdx.x]);
  __syncthreads();
  const Q3_13 a = values[0];
  const Q3_13 b = values[threadIdx.x];
  auto x = saturating_add(saturating_sub(a, b), saturating_div(saturating_mul(a, b), b));
  x += wrapping_add(wrapping_sub(a, b), wrapping_div(wrapping_mul(a, b), b));
  x -= abs(-a) * Q3_13(2) / Q3_13(in[1]) + Q3_13::from_raw(b.raw());
  x *= a < b || a > x || b <= x || b >= x || a != x ? Limits::max() : Limits::min();
  x /= Limits::epsilon() - Limits::round_error();
  out[threadIdx.x] = static_cast<double>(innet::Fixed<8, 24>(x));
}
