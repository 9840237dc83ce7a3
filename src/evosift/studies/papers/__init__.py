"""The procedures of Hill's and Zheng's papers, leaks and all, each beside a leak-free figure."""
