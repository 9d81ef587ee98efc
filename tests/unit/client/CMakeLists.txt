add_library(gpumat_test_scratch STATIC scratch.c)
target_include_directories(gpumat_test_scratch PUBLIC .)
target_link_libraries(gpumat_test_scratch PUBLIC gpumat_test_support)

gpumat_test(test_number_text SOURCES test_number_text.c LIBRARIES gpumat_formats gpumat_test_support)
gpumat_test(test_tables SOURCES test_tables.c LIBRARIES gpumat_formats gpumat_test_scratch)
gpumat_test(test_array_files SOURCES test_array_files.c LIBRARIES gpumat_formats gpumat_test_scratch)
gpumat_test(test_sequence_files SOURCES test_sequence_files.c LIBRARIES gpumat_formats gpumat_test_scratch)
gpumat_test(test_images SOURCES test_images.c LIBRARIES gpumat_formats gpumat_test_scratch)
gpumat_test(test_market SOURCES test_market.c LIBRARIES gpumat_formats gpumat_test_scratch)
gpumat_test(test_connection SOURCES test_connection.c LIBRARIES gpumat_client gpumat_test_scratch)

add_test(NAME methods_page_is_current
         COMMAND sh -c "\"$0\" help --markdown | diff \"$1\" - || ! echo 'Run: ./run generate'"
                 $<TARGET_FILE:gpumat> ${PROJECT_SOURCE_DIR}/docs/methods.md)
