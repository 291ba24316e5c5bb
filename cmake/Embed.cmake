# cmake -DINPUT=FILE -DOUTPUT=FILE -P Embed.cmake writes the input's bytes as numbers for C.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}\n")
