/* The folder for the sanitizers' reports. suite.cmake names it. */
#pragma once

#ifndef STAVE_REPORTS
#define STAVE_REPORTS "reports"
#endif
