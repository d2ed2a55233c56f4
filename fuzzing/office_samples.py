"""Seed inputs for the ZIP-based formats: the XML inside the root of the main part."""

DOCX = [
    '<w:p><w:pPr/><w:r><w:t>It </w:t><w:tab/></w:r><w:bookmarkStart w:id="0"/><w:hyperlink><w:r>'
    '<w:rPr><w:b/><w:lang w:val="en"/></w:rPr><w:t>rained. We</w:t></w:r></w:hyperlink><w:r>'
    '<w:fldChar w:fldCharType="begin"/><w:instrText>HYPERLINK u</w:instrText>'
    '<w:fldChar w:fldCharType="separate"/><w:t> left</w:t><w:fldChar w:fldCharType="end"/></w:r>'
    '<w:bookmarkEnd w:id="0"/><w:del><w:r><w:delText>x</w:delText></w:r></w:del><w:sdt>'
    "<w:sdtContent><w:r><w:t>now</w:t><w:txbxContent><w:p><w:r><w:t>Box</w:t></w:r></w:p>"
    "</w:txbxContent></w:r></w:sdtContent></w:sdt></w:p>"
]
PPTX = [
    '<a:p><a:pPr/><a:r><a:rPr lang="en" b="1"/><a:t>It\trained,</a:t></a:r><a:br/>'
    "<a:r><a:t>on </a:t></a:r><a:fld><a:t>1</a:t></a:fld><a:endParaRPr/></a:p>"
]
XLSX = [
    "<x:is><x:t>A_x000D_\n</x:t><x:r><x:rPr><x:b/></x:rPr><x:t>car</x:t></x:r></x:is>"
    '<x:c t="str"><x:v>Done</x:v></x:c><x:f>COUNTIF(T[[#All],[a\'#]],"&lt;>b*")</x:f>'
    '<x:headerFooter><x:oddHeader>&amp;L&amp;"A"&amp;9Page &amp;P</x:oddHeader></x:headerFooter>'
]
ODF = [
    '<text:p> It <text:span text:style-name="a">rained.<text:s text:c="2"/>We</text:span><text:a>'
    ' left<text:tab/></text:a><text:bookmark-start text:name="b"/><text:date>May</text:date>'
    '<text:bookmark-end text:name="b"/><text:note><text:p>Note</text:p></text:note></text:p>'
    "<table:table-cell table:formula=\"SUM('a')\"><text:p>a</text:p></table:table-cell>"
    "<table:table-cell><text:p>b</text:p></table:table-cell>"
]
EPUB = ['<h1>Rain</h1><p>See <a href="#a">all</a>&#160;of it<br/><img src="i"/></p>']
