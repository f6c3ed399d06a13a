#if __TARGET_TOFINO__ == 1
// The compiler lets the parser write other bytes over its own error, if the two share a container.
@pa_container_size("ingress", "ig_intr_md_from_prsr.parser_err", 16)
// It also mirrors every packet to the session in this variable of its own, which must stay 0, and
// would keep other values there without clearing it.
@pa_no_overlay("ingress", "$tmp2")
#endif
