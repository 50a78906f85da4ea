# lib_sources += the .c, .S and private .h files of lib/, rs/ and flows/.
# public_headers += the headers of include/weir/, which are installed.
