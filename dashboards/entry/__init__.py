"""Holds only the script that Streamlit runs."""
