/* What Zydis tells of one instruction. */
#include "model/loops/mix.h"

#include <Zydis/Zydis.h>
#include <string.h>

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct instruction *instruction, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->size,
                                               &decoded->instruction, decoded->operands));
}

/* `stems` are each followed by a blank. */
static bool starts_with_one(const char *name, const char *stems)
{
    for (size_t length; (length = strcspn(stems, " ")); stems += length + 1)
        if (!strncmp(name, stems, length))
            return true;
    return false;
}

/* 0 if it is no vector register. */
static unsigned register_bits(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;
    ZydisRegisterClass kind = ZydisRegisterGetClass(operand->reg.value);
    return kind == ZYDIS_REGCLASS_XMM   ? 128
           : kind == ZYDIS_REGCLASS_YMM ? 256
           : kind == ZYDIS_REGCLASS_ZMM ? 512
                                        : 0;
}

static unsigned widest_register(const struct decoded *decoded)
{
    unsigned bits = 0;
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++)
        bits = MAX(bits, register_bits(&decoded->operands[i]));
    return bits;
}

/* `name` is the mnemonic without AVX's v. Its last two letters say packed or scalar, and the size.
 */
static void count_arithmetic(struct mix *mix, const char *name, unsigned bits)
{
    static const char fused[] = "fmadd fmsub fnmadd fnmsub ";
    const char *suffix = name + strlen(name) - 2;
    if (bits && starts_with_one(name, "padd psub pmul pmadd pmin pmax pavg pabs psad phadd pdp ")) {
        mix->vector_arithmetic = 1;
    } else if (bits &&
               (starts_with_one(name, fused) ||
                starts_with_one(name, "add sub mul div sqrt rcp rsqrt min max hadd hsub dpp "))) {
        unsigned element_bits = suffix[1] == 'd' ? 64 : suffix[1] == 's' ? 32 : 16;
        mix->vector_arithmetic = *suffix == 'p';
        mix->scalar_arithmetic = *suffix != 'p';
        mix->flops =
            (*suffix == 'p' ? bits / element_bits : 1) * (1 + starts_with_one(name, fused));
    } else if (starts_with_one(name, "fadd fsub fmul fdiv fsqrt fiadd fisub fimul fidiv ")) {
        mix->scalar_arithmetic = mix->flops = mix->x87 = 1;
    }
    mix->arithmetic_bits = mix->vector_arithmetic * bits;
}

static void count_memory(struct mix *mix, const struct decoded *decoded, bool has_frame_pointer)
{
    ZydisInstructionCategory category = decoded->instruction.meta.category;
    if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_CALL ||
        category == ZYDIS_CATEGORY_RET)
        return;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        bool loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
             stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        bool in_frame = operand->mem.index == ZYDIS_REGISTER_NONE &&
                        (operand->mem.base == ZYDIS_REGISTER_RSP ||
                         (has_frame_pointer && operand->mem.base == ZYDIS_REGISTER_RBP));
        unsigned bits = widest_register(decoded);
        mix->gathers = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
        mix->loads += loads;
        mix->stores += stores;
        mix->frame_accesses += in_frame;
        mix->spills += in_frame && stores && bits;
        if (in_frame || operand->mem.base == ZYDIS_REGISTER_RIP)
            continue;
        mix->data_bytes += (loads + stores) * (mix->gathers ? bits : operand->size) / 8;
        mix->moved_bits = bits && operand->size >= 128 ? operand->size : 0;
    }
}

/* A sum into a register that nothing else sets is a chain from one iteration to the next. */
static void note_destination(struct mix *mix, const struct decoded *decoded, const char *name)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    if (!decoded->instruction.operand_count_visible || !register_bits(operands) ||
        !(operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return;
    bool adds_to_itself = starts_with_one(name, "fmadd231 fnmadd231 ");
    for (size_t i = 0;
         starts_with_one(name, "add sub ") && i < decoded->instruction.operand_count_visible; i++)
        adds_to_itself |= register_bits(&operands[i]) &&
                          operands[i].reg.value == operands->reg.value &&
                          operands[i].actions & ZYDIS_OPERAND_ACTION_READ;
    *(adds_to_itself && mix->scalar_arithmetic ? &mix->summed : &mix->overwritten) =
        UINT32_C(1) << ZydisRegisterGetId(operands->reg.value);
}

struct mix mix_of(const struct instruction *instruction, bool has_frame_pointer)
{
    struct mix mix = {1, .calls = instruction->flow == FLOW_CALL,
                      .branches = instruction->flow == FLOW_BRANCH ||
                                  instruction->flow == FLOW_INDIRECT_JUMP};
    struct decoded decoded;
    if (!decode(instruction, &decoded))
        return mix;
    const char *name = ZydisMnemonicGetString(decoded.instruction.mnemonic);
    bool is_avx = *name == 'v';
    name += is_avx;
    count_arithmetic(&mix, name, widest_register(&decoded));
    count_memory(&mix, &decoded, has_frame_pointer);
    note_destination(&mix, &decoded, name);
    if (!mix.x87)
        *(is_avx ? &mix.avx : &mix.sse) = mix.scalar_arithmetic + mix.vector_arithmetic;
    mix.divisions = starts_with_one(name, "div idiv sqrt fdiv fidiv fsqrt ");
    mix.precision_changes = starts_with_one(name, "cvtss2sd cvtsd2ss cvtps2pd cvtpd2ps ");
    mix.atomics = decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                  (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_XCHG && mix.stores);
    mix.pauses = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_PAUSE;
    return mix;
}

char *instruction_text(const struct instruction *instruction)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {{ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
                 {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
                 {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
                 {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
                 {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED}};
    struct decoded decoded;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(style); i++)
        ZydisFormatterSetProperty(&formatter, style[i].property, style[i].value);
    char text[256];
    bool known =
        decode(instruction, &decoded) && ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                                             &formatter, &decoded.instruction, decoded.operands,
                                             decoded.instruction.operand_count_visible, text,
                                             sizeof text, instruction->address, NULL));
    return format_string("%s", known ? text : "(unknown)");
}
